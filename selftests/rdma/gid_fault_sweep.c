// SPDX-License-Identifier: GPL-2.0
/*
 * Fail the allocations of rdma_cm and verbs sequences one at a time, in the
 * caller and in the kernel's workers. After each try, the GID table must be the
 * only holder of its entries.
 *
 * The default run samples the longer sequences, over IPv4. --full fails every
 * allocation, over IPv4 and IPv6, except in rxe's link add: most of its
 * thousands make identical sysfs files, at seconds a try, so it takes strides.
 * One function is spared on each transport: see hunt/sweep.c.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "hunt/holders.h"
#include "hunt/sequence.h"
#include "hunt/sweep.h"
#include "kselftest.h"
#include "lib/deadline.h"
#include "lib/env.h"
#include "lib/gid.h"
#include "lib/health.h"
#include "lib/netdev.h"
#include "lib/nldev.h"
#include "lib/testbed.h"

#define EXTRA_IP	"198.19.0.1"

#define PACE(dense, stride)	((struct sweep_pace){ dense, stride })
#define EVERY			PACE(0, 1)
#define SAMPLE			PACE(6, 5)

/* siw comes first, so that a bind on rxe takes and puts siw's GID on its way. */
static struct driver {
	const char *name;
	bool iwarp;
	struct testbed tb;
} drivers[] = {
	{ .name = "siw", .iwarp = true },
	{ .name = "rxe" },
};

#define DRIVERS_END	(drivers + ARRAY_SIZE(drivers))

struct trial {
	struct driver *driver;
	const struct sequence *sequence;
	const char *ip;
	struct session session;
};

/* The failures that one case has injected. */
struct tally {
	int caller;
	int workers;
	bool failed;
};

static bool full;
/* A leak stays, and would be blamed on every later case too. */
static bool spoiled;
static struct tally total;

static void tally_sweep(struct tally *tally, const struct sweep_target *target,
			enum sweep_scope scope, struct sweep_pace pace)
{
	int injected;

	if (spoiled)
		return;

	injected = sweep(target, scope, pace);
	if (!injected)
		ksft_print_msg("no failure was injected\n");
	if (injected <= 0)
		tally->failed = true;
	if (injected < 0)
		spoiled = true;
	else if (scope == IN_WORKERS)
		tally->workers += injected;
	else
		tally->caller += injected;
}

static void report(const struct driver *driver, const char *name, const struct tally *tally)
{
	if (spoiled && !tally->failed) {
		ksft_test_result_code(KSFT_SKIP, name, "%s: an earlier case failed", driver->name);
		return;
	}

	ksft_print_msg("failures injected: %d in the caller, %d in workers\n",
		       tally->caller, tally->workers);
	ksft_test_result(!tally->failed, "%s %s\n", driver->name, name);
	total.caller += tally->caller;
	total.workers += tally->workers;
}

static bool only_tables_hold(void)
{
	struct driver *driver;

	for (driver = drivers; driver < DRIVERS_END; driver++)
		if (!holders_only_table(driver->tb.dev_index))
			return false;
	return true;
}

static int run_steps(struct session *s, const enum step *step)
{
	int ret = 0;

	for (; *step && !ret; step++)
		if (session_has_step(s, *step))
			ret = session_step(s, *step);
	return ret;
}

static int sequence_prepare(void *arg)
{
	struct trial *trial = arg;
	struct session_config config = {
		.dev = trial->driver->tb.dev,
		.iwarp = trial->driver->iwarp,
		.ip = trial->ip,
		.ps = trial->sequence->ps,
		.patience_ms = WAIT_MS,
	};
	enum step setup[MAX_STEPS];

	session_init(&trial->session, &config);
	sequence_setup(trial->sequence, setup);
	return run_steps(&trial->session, setup);
}

/* Closing sends messages and puts references, so it gets failures too. */
static int sequence_run(void *arg, int patience_ms)
{
	struct trial *trial = arg;
	int ret;

	trial->session.config.patience_ms = patience_ms;
	ret = run_steps(&trial->session, trial->sequence->steps);
	session_close(&trial->session);
	return ret;
}

static bool sequence_check(void *arg)
{
	struct trial *trial = arg;

	session_close(&trial->session);
	return only_tables_hold();
}

static bool applies(const struct driver *driver, const struct sequence *sequence)
{
	return !driver->iwarp || !sequence->roce_only;
}

static void test_sequence(struct driver *driver, const struct sequence *sequence)
{
	struct trial trial = { .driver = driver, .sequence = sequence };
	struct sweep_target target = {
		sequence_prepare, sequence_run, sequence_check, &trial, driver->iwarp
	};
	const char * const ips[] = { driver->tb.ip4, driver->tb.ip6 };
	struct sweep_pace pace = full ? EVERY : SAMPLE;
	struct tally tally = {};
	int i;

	for (i = 0; i < (full ? ARRAY_SIZE(ips) : 1); i++) {
		trial.ip = ips[i];
		tally_sweep(&tally, &target, IN_CALLER, pace);
		if (sequence->workers)
			tally_sweep(&tally, &target, IN_WORKERS, pace);
	}
	report(driver, sequence->name, &tally);
}

static int nothing_to_prepare(void *arg)
{
	return 0;
}

static int link_add_run(void *arg, int patience_ms)
{
	struct driver *driver = arg;

	return nldev_add(driver->tb.dev, driver->name, driver->tb.netdev);
}

/* A device that failed to register has no index, but its release warns of leaks. */
static bool link_add_check(void *arg)
{
	struct driver *driver = arg;
	int index = nldev_index(driver->tb.dev);

	if (index == -ENODEV)
		return true;
	return index >= 0 && holders_only_table(index) &&
	       !testbed_del_dev(&driver->tb) && holders_none(index);
}

static void test_link_add(struct driver *driver)
{
	struct sweep_target target = {
		nothing_to_prepare, link_add_run, link_add_check, driver, driver->iwarp
	};
	struct tally tally = {};

	if (driver->iwarp) {
		tally_sweep(&tally, &target, IN_CALLER, full ? EVERY : PACE(1, 40));
		tally_sweep(&tally, &target, IN_CACHE_SETUP, EVERY);
	} else if (full) {
		tally_sweep(&tally, &target, IN_CALLER, PACE(30, 2999));
		tally_sweep(&tally, &target, IN_CACHE_SETUP, EVERY);
		tally_sweep(&tally, &target, IN_CLIENT_ADD, PACE(1, 101));
	} else {
		tally_sweep(&tally, &target, IN_CACHE_SETUP, PACE(3, 0));
	}
	report(driver, "link_add", &tally);
}

static int await_gid(const struct testbed *tb, bool present, int patience_ms)
{
	return wait_for((gid_find(tb->dev, EXTRA_IP) >= 0) == present, patience_ms) ?
	       0 : -ETIMEDOUT;
}

/* The workers' part of a link add is to fill the table, as they do here. */
static int gid_update_run(void *arg, int patience_ms)
{
	static unsigned int mac;
	struct testbed *tb = arg;

	return netdev_set_mac(tb->netdev, ++mac) ?: netdev_add_addr(tb->netdev, EXTRA_IP) ?:
	       await_gid(tb, true, patience_ms);
}

static int gid_update_prepare(void *arg)
{
	struct testbed *tb = arg;

	netdev_del_addr(tb->netdev, EXTRA_IP);
	return await_gid(tb, false, WAIT_MS);
}

static bool gid_update_check(void *arg)
{
	return only_tables_hold();
}

/* This may lose GIDs, so no sequence can come after it. */
static void test_gid_update(struct driver *driver)
{
	struct sweep_target target = {
		gid_update_prepare, gid_update_run, gid_update_check, &driver->tb
	};
	struct tally tally = {};

	tally_sweep(&tally, &target, IN_CALLER, full ? EVERY : SAMPLE);
	tally_sweep(&tally, &target, IN_WORKERS, full ? EVERY : SAMPLE);
	report(driver, "gid_update", &tally);
}

static void test_device(struct driver *driver)
{
	int i;

	for (i = 0; i < nr_sequences; i++)
		if (applies(driver, &sequences[i]))
			test_sequence(driver, &sequences[i]);
	if (!driver->iwarp)
		test_gid_update(driver);
}

/* This is when the kernel reports leaks, even those that debugfs cannot show. */
static void test_release(const struct health *health)
{
	struct driver *driver;
	bool ok = true;

	for (driver = drivers; driver < DRIVERS_END; driver++) {
		if (testbed_del_dev(&driver->tb) ||
		    (!spoiled && !holders_none(driver->tb.dev_index)))
			ok = false;
		testbed_destroy(&driver->tb);
	}
	ksft_test_result(ok && health_ok(health), "devices deleted, no kernel warning\n");
}

static int count_cases(void)
{
	struct driver *driver;
	int i, count = 1;

	for (driver = drivers; driver < DRIVERS_END; driver++) {
		count += driver->iwarp ? 1 : 2;
		for (i = 0; i < nr_sequences; i++)
			count += applies(driver, &sequences[i]);
	}
	return count;
}

int main(int argc, char **argv)
{
	struct driver *driver;
	struct health health;

	full = argc == 2 && !strcmp(argv[1], "--full");
	if (argc > 1 && !full) {
		fprintf(stderr, "usage: %s [--full]\n", argv[0]);
		return KSFT_FAIL;
	}

	ksft_print_header();
	env_setup();
	env_require_module("siw");
	env_require_module("rdma_rxe");
	must(health_start(&health), "watch for warnings");
	holders_require_view();
	sweep_setup();
	ksft_set_plan(count_cases());

	for (driver = drivers; driver < DRIVERS_END; driver++) {
		must(testbed_create(&driver->tb), "create a veth pair");
		test_link_add(driver);
		must(testbed_add_dev(&driver->tb, driver->name), "add a device");
	}
	for (driver = drivers; driver < DRIVERS_END; driver++)
		test_device(driver);
	test_release(&health);

	ksft_print_msg("failures injected in all: %d in the caller, %d in workers\n",
		       total.caller, total.workers);
	ksft_finished();
}
