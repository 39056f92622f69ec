// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "../lib/deadline.h"
#include "../lib/env.h"
#include "../lib/failslab.h"
#include "../lib/file.h"
#include "../lib/health.h"
#include "../lib/kallsyms.h"
#include "kselftest.h"
#include "sweep.h"

/* Too short a wait costs a repeat with a longer one, never a false verdict. */
#define FIRST_PATIENCE_MS	100

struct function {
	const char *name;
	unsigned long long start;
	unsigned long long end;
};

static struct scope {
	const char *name;
	int (*arm)(int nth);
	/* Returns 0 if the failure was injected. */
	int (*disarm)(void);
	struct function within;
} scopes[] = {
	[IN_CALLER] = { "the caller", fail_nth_arm, fail_nth_disarm },
	[IN_CACHE_SETUP] = { "the cache setup", fail_nth_arm, fail_nth_disarm,
			     { "ib_cache_setup_one" } },
	[IN_CLIENT_ADD] = { "the clients", fail_nth_arm, fail_nth_disarm,
			    { "add_client_context" } },
	[IN_WORKERS] = { "the workers", fail_any_arm, fail_any_disarm,
			 { "worker_thread" } },
};

/*
 * A packet that rxe cannot send puts QP1 into the error state. That flushes
 * ib_mad's receive buffers, and the device never gets a CM message again.
 */
static struct function spared_on_roce = { "rxe_sender" };
/* A socket whose FIN cannot be allocated stays for good, and pins its namespace. */
static struct function spared_on_iwarp = { "tcp_send_fin" };

static void look_up(struct function *func)
{
	if (func->name && kallsyms_range(func->name, &func->start, &func->end))
		ksft_exit_skip("no address for %s() in /proc/kallsyms\n", func->name);
}

static int set_limit(const char *filter, const char *limit, unsigned long long addr)
{
	char path[64], text[32];

	snprintf(path, sizeof(path), "/sys/kernel/debug/failslab/%s-%s", filter, limit);
	snprintf(text, sizeof(text), "%#llx", addr);
	return file_write(path, text);
}

static int set_filter(const char *filter, const struct function *func)
{
	if (!func->name)
		return 0;
	return set_limit(filter, "start", func->start) ?: set_limit(filter, "end", func->end);
}

void sweep_setup(void)
{
	int i;

	env_require_failslab();
	look_up(&spared_on_roce);
	look_up(&spared_on_iwarp);
	for (i = 0; i < ARRAY_SIZE(scopes); i++)
		look_up(&scopes[i].within);
	if (set_filter("reject", &spared_on_roce))
		ksft_exit_skip("needs CONFIG_FAULT_INJECTION_STACKTRACE_FILTER\n");
}

enum outcome { INJECTED, NOT_REACHED, TIMED_OUT, FAILED };

static enum outcome failed(const char *what, int error)
{
	ksft_print_msg("%s: %s\n", what, strerror(-error));
	return FAILED;
}

static enum outcome inject(const struct sweep_target *target, const struct scope *scope,
			   int nth, int patience_ms)
{
	int ret, missed;

	ret = target->prepare(target->arg);
	if (ret)
		return failed("cannot prepare", ret);
	ret = scope->arm(nth);
	if (ret)
		return failed("cannot arm the failure", ret);

	ret = target->run(target->arg, patience_ms);

	missed = scope->disarm();
	if (missed < 0)
		return failed("cannot disarm the failure", missed);
	if (!missed)
		return INJECTED;
	if (ret == -ETIMEDOUT && patience_ms < WAIT_MS)
		return TIMED_OUT;
	return ret ? failed("an error with nothing injected", ret) : NOT_REACHED;
}

static enum outcome try_point(const struct sweep_target *target,
			      const struct scope *scope, int nth)
{
	int patience_ms = FIRST_PATIENCE_MS;
	enum outcome outcome;
	struct health health;
	int ret;

	ret = health_start(&health);
	if (ret)
		return failed("cannot watch for warnings", ret);

	do {
		outcome = inject(target, scope, nth, patience_ms);
		if (!target->check(target->arg))
			return FAILED;
		patience_ms *= 4;
	} while (outcome == TIMED_OUT);

	if (!health_ok(&health)) {
		ksft_print_msg("the kernel has warned: see its log\n");
		return FAILED;
	}
	return outcome;
}

int sweep(const struct sweep_target *target, enum sweep_scope which,
	  struct sweep_pace pace)
{
	const struct function *spared = target->iwarp ? &spared_on_iwarp : &spared_on_roce;
	const struct scope *scope = &scopes[which];
	enum outcome outcome;
	int nth = 1, injected = 0, ret;

	ret = failslab_reset() ?: set_filter("reject", spared) ?:
	      set_filter("require", &scope->within);
	if (ret) {
		failed("cannot set failslab's filter", ret);
		return -1;
	}

	while ((outcome = try_point(target, scope, nth)) == INJECTED) {
		injected++;
		if (nth >= pace.dense && !pace.stride)
			break;
		nth += nth < pace.dense ? 1 : pace.stride;
	}

	if (outcome != FAILED)
		return injected;
	ksft_print_msg("that was at allocation %d in %s\n", nth, scope->name);
	return -1;
}
