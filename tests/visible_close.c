/* Preloaded into the daemon under TSan, which sees neither libuv's closing of a descriptor by system call, nor the
 * opening of the next one by openat or bpf. It would report that reuse of the number as a race. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ARGUMENT_COUNT = 6 };

long syscall(long sysno, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long a[ARGUMENT_COUNT];
	va_list arguments;

	va_start(arguments, sysno);
	for (int i = 0; i < ARGUMENT_COUNT; i++)
		a[i] = va_arg(arguments, long);
	va_end(arguments);
	return sysno == SYS_close ? close((int)a[0]) : real(sysno, a[0], a[1], a[2], a[3], a[4], a[5]);
}
