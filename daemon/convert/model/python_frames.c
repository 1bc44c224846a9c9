#include "convert/model/python_frames.h"

#include <fnmatch.h>
#include <string.h>

bool python_frame_is_of_platform(const char *module, const char *file)
{
	if (strcmp(module, PYTHON_MODULE) != 0)
		return strstr(module, "/lib-dynload/");
	return !fnmatch("@(<frozen *|*/lib?(64)/python3.*/*)", file, FNM_EXTMATCH) && !strstr(file, "-packages/");
}

enum python_wait python_frame_wait(const char *function)
{
	if (!fnmatch("@(?(Condition.)wait|_worker)", function, FNM_EXTMATCH))
		return PYTHON_WAIT_CONDITION;
	if (!fnmatch("?(Thread.)@(join|_wait_for_tstate_lock|_shutdown)", function, FNM_EXTMATCH))
		return PYTHON_WAIT_JOIN;
	return PYTHON_WAIT_LOCK;
}

/* The only locks of the C library in that variable are those that the GIL is built from. */
bool python_lock_is_gil(const char *variable)
{
	return !fnmatch("_PyRuntime+*", variable, 0);
}
