#include "convert/resolve/demangle.h"

#include "convert/resolve/windows/windows_names.h"

#include <libiberty/demangle.h>

char *demangle(const char *linkage_name)
{
	if (*linkage_name == '?')
		return windows_name_demangle(linkage_name);
	return *linkage_name == '_' ? cplus_demangle(linkage_name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI) : NULL;
}
