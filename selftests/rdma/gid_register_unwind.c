// SPDX-License-Identifier: GPL-2.0
/*
 * Make the registration of an rxe device fail while its netdev keeps changing.
 * Netdev events fill the GID table from early in the registration on, so every
 * error path has to stop them before it empties the table.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "kselftest_harness.h"
#include "lib/env.h"
#include "lib/failslab.h"
#include "lib/health.h"
#include "lib/netdev.h"
#include "lib/nldev.h"
#include "lib/testbed.h"

/* A MAC change replaces the GID of each address: many keep the worker busy. */
#define ADDRESSES	32
#define CACHE_TRIES	30

/* From the start of the request to the device's sysfs files, in bytes. */
#define BUDGET_MAX	(32 * 1024)
#define BUDGET_STEP	512

FIXTURE(registration) {
	struct health health;
	struct testbed tb;
	pthread_t thread;
	atomic_bool stop;
	atomic_uint changes;
};

static void *change_mac(void *arg)
{
	FIXTURE_DATA(registration) * self = arg;

	while (!self->stop && !netdev_set_mac(self->tb.netdev, self->changes))
		self->changes++;
	return NULL;
}

FIXTURE_SETUP(registration)
{
	char ip[16];
	int i;

	ASSERT_EQ(0, health_start(&self->health));
	ASSERT_EQ(0, testbed_create(&self->tb));
	for (i = 1; i <= ADDRESSES; i++) {
		snprintf(ip, sizeof(ip), "198.19.0.%d", i);
		ASSERT_EQ(0, netdev_add_addr(self->tb.netdev, ip));
	}
	ASSERT_EQ(0, pthread_create(&self->thread, NULL, change_mac, self));
}

FIXTURE_TEARDOWN(registration)
{
	self->stop = true;
	pthread_join(self->thread, NULL);
	failslab_reset();
	testbed_destroy(&self->tb);
}

/* The first failure after the table was filled, in ib_cache_setup_one(). */
TEST_F_TIMEOUT(registration, cache_setup_fails, 120)
{
	int try, ret;

	ret = failslab_require("ib_cache_update");
	if (ret == -EOPNOTSUPP || ret == -ENOENT)
		SKIP(return, "needs failslab's stack filter and ib_cache_update in kallsyms");
	ASSERT_EQ(0, ret);

	for (try = 1; try <= CACHE_TRIES; try++) {
		ASSERT_EQ(0, fail_nth_arm(1));
		ret = nldev_add(self->tb.dev, "rxe", self->tb.netdev);
		ASSERT_EQ(0, fail_nth_disarm());
		ASSERT_EQ(-ENOMEM, ret);
		ASSERT_TRUE(health_ok(&self->health))
			TH_LOG("the kernel warned in try %d", try);
	}
	EXPECT_LT(0, self->changes);
}

/*
 * A sample of the early error paths. Failing one allocation would not do: the
 * kernel gets over many, and a device that it does add takes long to delete.
 */
TEST_F_TIMEOUT(registration, memory_runs_out, 120)
{
	int budget, ret;

	ASSERT_EQ(0, failslab_set("task-filter", 1));
	ASSERT_EQ(0, failslab_set("probability", 100));

	for (budget = BUDGET_STEP; budget <= BUDGET_MAX; budget += BUDGET_STEP) {
		ASSERT_EQ(0, failslab_set("space", budget));
		ASSERT_EQ(0, fail_task(true));
		ret = nldev_add(self->tb.dev, "rxe", self->tb.netdev);
		ASSERT_EQ(0, fail_task(false));
		ASSERT_GT(0, ret);
		ASSERT_EQ(-ENODEV, nldev_index(self->tb.dev));
		ASSERT_TRUE(health_ok(&self->health))
			TH_LOG("the kernel warned with %d bytes to spend", budget);
	}
	EXPECT_LT(0, self->changes);
}

int main(int argc, char **argv)
{
	env_setup();
	env_require_module("rdma_rxe");
	env_require_failslab();
	return test_harness_run(argc, argv);
}
