/* Keeps a text on its stack and in a register while it computes, makes futex calls and sleeps. */
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline, noclone)) void use(void)
{
	static unsigned word;

	syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
	usleep(1000);
}

__attribute__((noinline, noclone)) void keep_secret(void)
{
	char secret[] = "opensesame, and opensesame again";
	unsigned long start;

	memcpy(&start, secret, sizeof(start));
	for (int round = 1; round <= 4; round++) {
		while (clock() < round * CLOCKS_PER_SEC / 100)
			__asm__ volatile("" : "+r"(start) : "r"(secret) : "memory");
		use();
	}
}

int main(void)
{
	keep_secret();
	return 0;
}
