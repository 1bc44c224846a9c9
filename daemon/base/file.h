/* Whole files and folders. Paths are relative to a folder's descriptor, or AT_FDCWD. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"

#include <fcntl.h>

/* Appends to the vector, and leaves a NUL byte behind its end. */
struct error *file_read(int folder, const char *path, byte_vector *out);
struct error *file_write_all(int fd, const void *data, size_t size);
/* Survives a crash with the old content or the new. */
struct error *file_replace(int folder, const char *name, struct bytes content);
/* Creates a file that vanishes with its last descriptor, however the program ends. Returns -1 and sets errno on
 * failure.
 */
int file_create_unnamed(const char *folder, mode_t mode);
/* Maps a regular file, for reading. */
struct error *file_map(int fd, struct bytes *out);
/* Takes the whole pages of a part of a mapped file out of memory. They come back when they are touched. */
void file_release(struct bytes part);
void file_unmap(struct bytes *mapped);

/* Opens for reading what a descriptor made with O_PATH refers to, if that is a regular file; else -1. Closes it. */
int regular_file_reopen(int path_fd);

/* A runtime maps such a file for execution just to announce it. */
bool path_is_jitdump(const char *path);

const char *temporary_folder(void);
/* Creates the folder and its parents if need be. */
struct error *folder_create(const char *path, mode_t mode);
struct error *folder_open(int parent, const char *path, int *out);
/* Creates it for the owner alone if need be. */
struct error *folder_ensure(int parent, const char *name, int *out);
/* Opens a path beneath the mount of cgroup v2. Gives -1, and no error, where there is no such folder. */
struct error *folder_open_cgroup(const char *path, int *out);
/* Sorted, without "." and "..". */
struct error *folder_list(int parent, const char *path, string_vector *out);
/* With all that it holds. Follows no link. */
struct error *folder_remove(int parent, const char *name);
