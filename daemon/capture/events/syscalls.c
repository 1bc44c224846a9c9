#include "capture/events/syscalls.h"

#include "base/processor/processor.h"
#include "base/text.h"

#include <asm/unistd.h>

static const struct {
	const char *name;
	int number;
} numbers[] = {
#include "syscall_numbers.h"
	/* Newer than the headers of the oldest supported system. From 424 on, all processors share their numbers. */
	{"cachestat", 451},	    {"fchmodat2", 452},		{"map_shadow_stack", 453}, {"futex_wake", 454},
	{"futex_wait", 455},	    {"futex_requeue", 456},	{"statmount", 457},	   {"listmount", 458},
	{"lsm_get_self_attr", 459}, {"lsm_set_self_attr", 460}, {"lsm_list_modules", 461}, {"mseal", 462},
	{"setxattrat", 463},	    {"getxattrat", 464},	{"listxattrat", 465},	   {"removexattrat", 466},
	{"open_tree_attr", 467},    {"file_getattr", 468},	{"file_setattr", 469},	   {"listns", 470},
	{"rseq_slice_yield", 471},  PROCESSOR_SYSCALLS};

/* A tracepoint is named after the kernel's function, which is not always named after the call. */
static const char *const aliases[][2] = {
	{"newstat", "stat"},   {"newlstat", "lstat"},	   {"newfstat", "fstat"},	  {"newuname", "uname"},
	{"umount", "umount2"}, {"sendfile64", "sendfile"}, {"fadvise64_64", "fadvise64"},
};

int syscall_number(const char *name)
{
	for (size_t index = 0; index < ARRAY_LENGTH(aliases); index++)
		if (!strcmp(name, aliases[index][0]))
			name = aliases[index][1];
	for (size_t index = 0; index < ARRAY_LENGTH(numbers); index++)
		if (!strcmp(name, numbers[index].name))
			return numbers[index].number;
	return -1;
}

bool syscall_argument_is_string(const char *call, const struct tracepoint_field *argument)
{
	if (!strcmp(argument->c_type, "const char *"))
		return !STRING_IS_ONE_OF(argument->name, "buf", "u_msg_ptr");
	/* Without const it is a buffer for the call to fill, except in a few old calls. */
	return !strcmp(argument->c_type, "char *") &&
	       (STRING_IS_ONE_OF(argument->name, "filename", "dev_name", "dir_name", "type") ||
		!strcmp(call, "umount"));
}

bool syscall_argument_is_descriptor(const char *call, const struct tracepoint_field *argument)
{
	/* The arguments of close_range() are bounds, and need not be open. */
	if (argument->type == FIELD_POINTER || !strcmp(call, "close_range"))
		return false;
	return string_ends_with(argument->name, "fd") ||
	       STRING_IS_ONE_OF(argument->name, "fd_in", "fd_out", "fdin", "fdout", "fildes", "mqdes");
}
