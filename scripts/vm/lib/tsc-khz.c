// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the rate of the time stamp counter, which the guest shares. A guest on
 * a busy host fails to measure it and is left with a clock of 10 ms steps.
 */
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>

#define MAX_SAMPLE_CYCLES 20000

/* Both clocks at one moment: try again if preempted in between. */
static double sample(unsigned long long *cycles)
{
	struct timespec now;
	int tries = 1000;

	do {
		*cycles = __rdtsc();
		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	} while (__rdtsc() - *cycles > MAX_SAMPLE_CYCLES && --tries);

	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(void)
{
	const struct timespec pause = { .tv_nsec = 100 * 1000 * 1000 };
	unsigned long long first, last;
	double start_ms, end_ms;

	start_ms = sample(&first);
	nanosleep(&pause, NULL);
	end_ms = sample(&last);
	printf("%.0f\n", (last - first) / (end_ms - start_ms));
	return 0;
}
