/* A library whose one marker is in a function that the compiler's -DNAME= names. */
#include "marker.h"

#ifndef NAME
#define NAME unnamed_plugin
#endif

static FRAME void NAME(int number)
{
	marker(number);
}

void plugin_run(int number)
{
	NAME(number);
	NO_TAIL_CALL();
}
