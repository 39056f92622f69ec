// SPDX-License-Identifier: GPL-2.0
/*
 * Compiled around a program of syzkaller's, to slow the clock of its timeouts
 * and to see how far it gets. It adds no system call to an iteration that
 * could allocate, so fail-nth hits the same call.
 *
 * repro.sh defines SOURCE, SLOWDOWN, and the names of two of its functions:
 * AFTER_SETUP, which is called once the set-up is done, and ITERATION.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NOT_INSTRUMENTED __attribute__((__no_instrument_function__))
#define NANOSECONDS 1000000000LL
#define MAX_CALLS 256

/* Mapped, as the program closes its files and changes its root and its user. */
static struct progress {
	unsigned int finished;
	unsigned int killed;
	unsigned int failed_setups;
	/* Each call's last errno plus one, or 0 if it has never returned. */
	unsigned int results[MAX_CALLS];
} *observed;

static bool setup_is_done;

static void NOT_INSTRUMENTED __attribute__((__constructor__)) map_progress(void)
{
	int fd = open("/run/progress", O_RDWR | O_CREAT, 0600);

	if (fd < 0 || ftruncate(fd, sizeof(*observed)))
		err(1, "/run/progress");
	observed = mmap(NULL, sizeof(*observed), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (observed == MAP_FAILED)
		err(1, "/run/progress");
	close(fd);
}

static void NOT_INSTRUMENTED count_in(unsigned int *counter, unsigned int events)
{
	__atomic_fetch_add(counter, events, __ATOMIC_RELAXED);
}

static long long nanoseconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NANOSECONDS + now.tv_nsec;
}

/*
 * The program gives a call 50 ms before it starts the next one beside it, and
 * emulation can stretch a call to seconds. So time stands still while the
 * process computes, and passes SLOWDOWN times more slowly while it waits.
 */
static int slow_clock_gettime(clockid_t clock, struct timespec *now)
{
	static __thread long long last_wall, last_cpu, waited;
	long long cpu = nanoseconds_of(CLOCK_PROCESS_CPUTIME_ID);
	long long wall = nanoseconds_of(clock);

	if (wall - last_wall > cpu - last_cpu)
		waited += (wall - last_wall) - (cpu - last_cpu);
	last_wall = wall;
	last_cpu = cpu;
	now->tv_sec = waited / SLOWDOWN / NANOSECONDS;
	now->tv_nsec = waited / SLOWDOWN % NANOSECONDS;
	return 0;
}

/* Only the watchdog kills a process group. */
static int counted_kill(pid_t pid, int signal)
{
	count_in(&observed->killed, pid < 0);
	return kill(pid, signal);
}

/* A step of the set-up that fails says nothing, and only exits. */
static void report_exit(int status, const char *function, int line)
{
	if (!status || setup_is_done)
		return;
	fprintf(stderr, "the set-up failed in %s(), line %d: %s\n", function, line,
		strerror(errno));
	count_in(&observed->failed_setups, 1);
}

/* With -trace, syz-prog2c prints each call's errno. Printing would slow a race down. */
static int noted_fprintf(FILE *stream, const char *format, ...)
{
	static const char traced[] = "### call=";
	va_list args;
	int ret = 0;

	va_start(args, format);
	if (!strncmp(format, traced, strlen(traced)))
		observed->results[atoi(format + strlen(traced)) % MAX_CALLS] =
			va_arg(args, unsigned int) + 1;
	else if (strcmp(format, "### start\n"))
		ret = vfprintf(stream, format, args);
	va_end(args);
	return ret;
}

#ifdef FROM_SYZ_FILE
#undef fprintf
#define fprintf noted_fprintf
#endif
#define clock_gettime slow_clock_gettime
#define kill counted_kill
#define exit(status) ({					\
	int exit_status = (status);			\
							\
	report_exit(exit_status, __func__, __LINE__);	\
	exit(exit_status);				\
})
#include SOURCE

void NOT_INSTRUMENTED __cyg_profile_func_enter(void *function, void *caller)
{
	if (function == AFTER_SETUP)
		setup_is_done = true;
	/* Takes the page fault now, before a failure is injected. */
	if (function == ITERATION)
		count_in(&observed->finished, 0);
}

void NOT_INSTRUMENTED __cyg_profile_func_exit(void *function, void *caller)
{
	if (function == ITERATION)
		count_in(&observed->finished, 1);
}
