/*
 * timed CASE: functions whose calls are timed, in the shapes that compilers give them. Each prints what it has measured
 * or counted itself.
 */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#define WHOLE extern "C" __attribute__((noipa))

static long now_ns()
{
	timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* The barrier keeps the compiler from making a loop of it. */
WHOLE long fibonacci(int number)
{
	long result = number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2);

	asm volatile("" : "+r"(result));
	return result;
}

/* It changes its text, which must be read before that. */
WHOLE int doze(char *label, unsigned microseconds)
{
	usleep(microseconds);
	label[0] = '?';
	return -static_cast<int>(microseconds);
}

/* These end in a jump: to another function of the file, into the C library, and to one that does that. */
WHOLE int jump_within(char *label, unsigned microseconds)
{
	return doze(label, microseconds);
}

WHOLE int jump_out(unsigned microseconds)
{
	return usleep(microseconds);
}

WHOLE int jump_twice(unsigned microseconds)
{
	return jump_out(microseconds + 1);
}

/* Its loop begins with its first instruction. */
WHOLE long count_down(volatile long *counter)
{
	long left;

	do
		*counter = left = *counter - 1;
	while (left > 0);
	return left;
}

WHOLE int parse(int number)
{
	if (number % 3 == 0)
		throw std::invalid_argument("a multiple of three");
	return number * 2;
}

/* It returns from a handler, which the compiler puts apart from the rest. */
WHOLE int recover(int number)
{
	try {
		return parse(number);
	} catch (const std::exception &) {
		return -1;
	}
}

static void sleep_in_turns()
{
	for (unsigned microseconds : {1000U, 30000U}) {
		char label[] = "nap";
		long start_ns = now_ns();

		jump_within(label, microseconds);
		printf("%u %ld\n", microseconds, now_ns() - start_ns);
	}
}

static void recurse_in_threads()
{
	std::vector<std::thread> threads;

	threads.reserve(4);
	for (int count = 0; count < 4; count++)
		threads.emplace_back([] { fibonacci(12); });
	for (std::thread &thread : threads)
		thread.join();
}

int main(int argc, char **argv)
{
	std::string name = argc > 1 ? argv[1] : "";
	int (*volatile through_pointer)(unsigned) = jump_out;
	long sum = 0;

	if (name == "sleep")
		sleep_in_turns();
	if (name == "recurse")
		recurse_in_threads();
	if (name == "jump")
		sum = jump_out(10000) + jump_twice(20000) + through_pointer(3000);
	for (long start = 1; name == "loop" && start <= 3; start++) {
		volatile long counter = start * 10;

		sum += count_down(&counter);
	}
	for (int number = 1; name == "throw" && number <= 30; number++)
		sum += recover(number);
	printf("sum %ld\n", sum);
	return 0;
}
