// SPDX-License-Identifier: GPL-2.0
/*
 * Withdraw a connect request just as the listener rejects it. ib_cm must not
 * look for the request in what the reject has freed.
 */
#include <pthread.h>

#include "kselftest_harness.h"
#include "lib/cm.h"
#include "lib/deadline.h"
#include "lib/env.h"
#include "lib/health.h"
#include "lib/kallsyms.h"
#include "lib/testbed.h"

#define PORT		7471
#define FIRST_QPN	0x1000
#define RACE_MS		5000
#define MAX_DELAY_NS	20000000

FIXTURE(request) {
	struct health health;
	struct testbed tb;
	int server, client, id;
};

FIXTURE_SETUP(request)
{
	ASSERT_EQ(0, health_start(&self->health));
	ASSERT_EQ(0, testbed_create(&self->tb));
	ASSERT_EQ(0, testbed_add_dev(&self->tb, "rxe"));
	self->client = cm_open();
	self->server = cm_open();
	ASSERT_LE(0, cm_listen_on(self->server, self->tb.ip4, PORT));
}

FIXTURE_TEARDOWN(request)
{
	close(self->client);
	close(self->server);
	testbed_destroy(&self->tb);
}

/* A sleep would be too coarse. */
static void spin(long ns)
{
	struct timespec start, now;

	clock_gettime(CLOCK_MONOTONIC, &start);
	do
		clock_gettime(CLOCK_MONOTONIC, &now);
	while ((now.tv_sec - start.tv_sec) * 1000000000LL + now.tv_nsec - start.tv_nsec < ns);
}

static void *withdraw(void *arg)
{
	FIXTURE_DATA(request) * self = arg;

	cm_destroy_id(self->client, self->id);
	return NULL;
}

TEST_F_TIMEOUT(request, withdrawal_meets_reject, 120)
{
	long long end = now_ms() + RACE_MS;
	long ns = 1000, step = 2;
	pthread_t thread;
	int request, ret;

	for (int qpn = FIRST_QPN; now_ms() < end; qpn++) {
		self->id = cm_route_to(self->client, self->tb.ip4, PORT);
		ASSERT_EQ(0, cm_connect(self->client, self->id, qpn));
		request = cm_expect(self->server, CM_EVENT_CONNECT_REQUEST);
		ASSERT_LE(0, request);

		ASSERT_EQ(0, pthread_create(&thread, NULL, withdraw, self));
		spin(ns);
		ret = cm_reject(self->server, request);
		pthread_join(thread, NULL);
		ASSERT_EQ(0, cm_destroy_id(self->server, request));

		/* A reject that comes second fails. Seek the delay at which they tie. */
		if (ret) {
			step = 32;
			ns -= ns / step;
		} else if (ns < MAX_DELAY_NS) {
			ns += ns / step + 1;
		}
	}
	EXPECT_TRUE(health_ok(&self->health));
}

int main(int argc, char **argv)
{
	unsigned long long start, end;

	env_setup();
	env_require_module("rdma_rxe");
	if (kallsyms_range("kasan_report", &start, &end))
		ksft_exit_skip("needs CONFIG_KASAN\n");
	return test_harness_run(argc, argv);
}
