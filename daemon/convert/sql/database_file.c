#include "convert/sql/database_file.h"

#include "convert/sql/database.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

struct handle {
	sqlite3_file base;
	struct database_file *file;
};

static struct database_file *file_of(sqlite3_file *base)
{
	return ((struct handle *)base)->file;
}

static int fail(sqlite3_file *base)
{
	file_of(base)->error_code = file_of(base)->error_code ?: errno ?: EIO;
	return SQLITE_IOERR;
}

static int read_bytes(sqlite3_file *base, void *out, int size, sqlite3_int64 offset)
{
	ssize_t count = pread(file_of(base)->fd, out, size, offset);

	if (count < 0)
		return fail(base);
	memset((char *)out + count, 0, size - count);
	return count < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_bytes(sqlite3_file *base, const void *data, int size, sqlite3_int64 offset)
{
	for (ssize_t done = 0, count; done < size; done += count)
		if ((count = pwrite(file_of(base)->fd, (const char *)data + done, size - done, offset + done)) <= 0)
			return fail(base);
	return SQLITE_OK;
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size)
{
	return ftruncate(file_of(base)->fd, size) ? fail(base) : SQLITE_OK;
}

static int measure_file(sqlite3_file *base, sqlite3_int64 *out)
{
	struct stat status;

	if (fstat(file_of(base)->fd, &status))
		return fail(base);
	*out = status.st_size;
	return SQLITE_OK;
}

/* The file has no name until it is complete, so it needs neither locks nor syncs. For the questions about the device,
 * 0 means that nothing is promised. */
static int do_nothing(sqlite3_file *base)
{
	return SQLITE_OK;
}

static int ignore_request(sqlite3_file *base, int level)
{
	return SQLITE_OK;
}

static int report_no_lock(sqlite3_file *base, int *out)
{
	*out = 0;
	return SQLITE_OK;
}

static int refuse_control(sqlite3_file *base, int operation, void *argument)
{
	return SQLITE_NOTFOUND;
}

static int open_file(sqlite3_vfs *system, const char *name, sqlite3_file *base, int flags, int *out_flags)
{
	static const sqlite3_io_methods methods = {
		.iVersion = 1,
		.xClose = do_nothing,
		.xRead = read_bytes,
		.xWrite = write_bytes,
		.xTruncate = truncate_file,
		.xSync = ignore_request,
		.xFileSize = measure_file,
		.xLock = ignore_request,
		.xUnlock = ignore_request,
		.xCheckReservedLock = report_no_lock,
		.xFileControl = refuse_control,
		.xSectorSize = do_nothing,
		.xDeviceCharacteristics = do_nothing,
	};

	base->pMethods = NULL;
	if (!(flags & SQLITE_OPEN_MAIN_DB))
		return SQLITE_CANTOPEN;
	*(struct handle *)base = (struct handle){.base = {&methods}, .file = (struct database_file *)system};
	if (out_flags)
		*out_flags = flags;
	return SQLITE_OK;
}

static int delete_nothing(sqlite3_vfs *system, const char *name, int syncs_folder)
{
	return SQLITE_OK;
}

static int find_nothing(sqlite3_vfs *system, const char *name, int flags, int *out)
{
	*out = 0;
	return SQLITE_OK;
}

static int keep_name(sqlite3_vfs *system, const char *name, int size, char *out)
{
	snprintf(out, size, "%s", name);
	return SQLITE_OK;
}

void database_file_open(struct database_file *file, int fd)
{
	database_start_library();
	/* The clock and the random numbers stay those of the usual file system. */
	*file = (struct database_file){.system = *sqlite3_vfs_find(NULL), .fd = fd};
	file->system.zName = "descriptor";
	file->system.szOsFile = sizeof(struct handle);
	file->system.xOpen = open_file;
	file->system.xDelete = delete_nothing;
	file->system.xAccess = find_nothing;
	file->system.xFullPathname = keep_name;
	sqlite3_vfs_register(&file->system, 0);
}

void database_file_close(struct database_file *file)
{
	sqlite3_vfs_unregister(&file->system);
}
