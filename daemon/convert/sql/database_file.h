/* Lets SQLite write a database through a descriptor, since the sandbox allows it to open nothing by name. To SQLite,
 * this is a file system with one file. */
#pragma once

#include <sqlite3.h>

struct database_file {
	sqlite3_vfs system; /* its name is what database_open() takes */
	int fd;
	int error_code; /* of the first call that failed, or 0 */
};

/* The descriptor is borrowed, and is of an empty file that is open for reading and writing. The structure must not
 * move, and must outlast the connection. */
void database_file_open(struct database_file *file, int fd);
void database_file_close(struct database_file *file);
