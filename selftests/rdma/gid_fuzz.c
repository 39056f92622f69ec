// SPDX-License-Identifier: GPL-2.0
/*
 * Several threads interleave rdma_cm and verbs calls with address, MAC, VLAN,
 * namespace and link changes. After each round they close all that they have
 * opened, and the GID table must then be the only holder of its entries.
 *
 * With CONFIG_INFINIBAND_GID_OWNERS, another thread keeps listing the owners of
 * the entries, which are being destroyed under it.
 *
 * A seed fixes what each thread does and in which order, whatever the kernel
 * answers. How the threads and the kernel's workers are scheduled is not
 * replayed, so a race may take several runs to come back.
 */
#include <getopt.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/random.h>

#include "kselftest_harness.h"
#include "lib/deadline.h"
#include "lib/env.h"
#include "lib/health.h"
#include "lib/network.h"
#include "lib/owners.h"
#include "lib/session.h"
#include "lib/tracker.h"

#define DEFAULT_SECONDS	60
/* For each thread. */
#define NR_SESSIONS	3
#define ROUND_OPS	150
/* A destructive round costs a new rxe device, so seconds. Short runs get an early one. */
#define DESTROY_PERIOD	16
#define FIRST_DESTROY	3
/* A lost CM message is only sent again after seconds. */
#define EVENT_WAIT_MS	500

static struct thread {
	pthread_t id;
	unsigned short random[3];
	int ops, current;
	bool destructive;
	/* A session is open if it has a sequence. */
	struct session sessions[NR_SESSIONS];
	struct endpoint endpoints[NR_SESSIONS];
} threads[4];

/* To be taken at any point. Not CONNECT: its address might not be stable. */
static const enum step extra_steps[] = {
	STEP_END, BIND, LISTEN, RESOLVE_ADDR, RESOLVE_ROUTE, ACCEPT, ESTABLISH, REJECT,
	GET_QP_ATTR, NOTIFY_ESTABLISHED, DISCONNECT, DISCONNECT_SERVER, JOIN, JOIN_SEND_ONLY,
	LEAVE, DESTROY_CLIENT, DESTROY_SERVER, DESTROY_LISTENER, CREATE_AH, MODIFY_QP_PATH,
	MODIFY_QP_RESET, DESTROY_QP,
	NOTIFY_MIGRATED, NOTIFY_SERVER_MIGRATED,
};

/* A limit of 0 is none. */
static unsigned long long seed, max_ops, max_seconds, ops_run;
static atomic_ulong steps_succeeded[NR_STEPS], ops_succeeded;
static struct owners_watch owners;

/* POSIX specifies nrand48(), so a seed means the same with any C library. */
static unsigned int below(struct thread *t, unsigned int limit)
{
	return (nrand48(t->random) >> 8) % limit;
}

static bool chance(struct thread *t, unsigned int percent)
{
	return below(t, 100) < percent;
}

static struct endpoint pick_endpoint(struct thread *t)
{
	int dev = chance(t, 75) ? RXE : SIW;

	return (struct endpoint){ dev, below(t, NR_ADDRS) };
}

static void start(struct thread *t, struct session *s, struct endpoint *ep)
{
	const struct sequence *seq;

	*ep = pick_endpoint(t);
	do
		seq = &sequences[below(t, nr_sequences)];
	while (ep->dev == SIW && seq->flags & SEQ_ROCE);

	if (!t->destructive && ep->dev == RXE && seq->connect_until)
		ep->addr %= NR_STABLE_ADDRS;
	session_start(s, seq, endpoint_dev(*ep), endpoint_ip(*ep), ep->dev == SIW);
	s->timeout_ms = EVENT_WAIT_MS;
}

static int stop(struct session *s)
{
	if (s->sequence)
		session_close(s);
	s->sequence = NULL;
	return 0;
}

static void stop_all(void *arg)
{
	struct thread *t = arg;
	int i;

	for (i = 0; i < NR_SESSIONS; i++)
		stop(&t->sessions[i]);
}

static int take_step(struct thread *t, struct session *s, struct endpoint *ep)
{
	bool extra = chance(t, 6);
	enum step step;
	int ret;

	if (!s->sequence)
		start(t, s, ep);
	do
		step = extra ? extra_steps[below(t, ARRAY_SIZE(extra_steps))] : s->steps[s->next++];
	while (!session_has_step(s, step));
	if (step == STEP_END)
		return stop(s);

	endpoint_enter(*ep);
	ret = session_step(s, step);
	endpoint_leave();
	steps_succeeded[step] += !ret;

	/* Off its course the sequence goes on, but its events may never come. */
	if (extra ? !ret : ret)
		s->timeout_ms = ret ? 0 : EVENT_WAIT_MS / 10;
	return ret;
}

static void *run_thread(void *arg)
{
	enum change_limit limit = KEEP_STABLE_ADDRS;
	struct thread *t = arg;
	struct endpoint ep;
	int i, ret;

	for (i = 0; i < t->ops; i++) {
		if (t->destructive)
			limit = i < ROUND_OPS / 2 ? KEEP_DEVICES : KEEP_NOTHING;

		if (chance(t, t->destructive ? 8 : 2)) {
			ep = pick_endpoint(t);
			ret = network_change(ep, limit, below(t, INT_MAX), stop_all, t);
		} else {
			/* Mostly stay with a session, or its workers would always win. */
			if (chance(t, 25))
				t->current = below(t, NR_SESSIONS);
			ret = take_step(t, &t->sessions[t->current], &t->endpoints[t->current]);
		}
		ops_succeeded += !ret;
	}
	stop_all(t);
	return NULL;
}

static void run_round(bool destructive)
{
	struct thread *t;

	must(owners_start_watch(&owners), "start a thread");
	for (t = threads; t < threads + ARRAY_SIZE(threads); t++) {
		t->destructive = destructive;
		t->ops = max_ops && max_ops - ops_run < ROUND_OPS ? max_ops - ops_run : ROUND_OPS;
		ops_run += t->ops;
		must(-pthread_create(&t->id, NULL, run_thread, t), "start a thread");
	}
	for (t = threads; t < threads + ARRAY_SIZE(threads); t++)
		pthread_join(t->id, NULL);
	owners_stop_watch(&owners);
}

FIXTURE(fuzz) {
	struct health health;
};

FIXTURE_SETUP(fuzz)
{
	unsigned long long state;
	int i;

	for (i = 0; i < ARRAY_SIZE(threads); i++) {
		state = (seed * ARRAY_SIZE(threads) + i + 1) * 0x9e3779b97f4a7c15ULL;
		threads[i].random[0] = state >> 16;
		threads[i].random[1] = state >> 32;
		threads[i].random[2] = state >> 48;
	}
	ksft_print_msg("seed %llu\n", seed);
	ASSERT_EQ(0, health_start(&self->health));
	ASSERT_EQ(0, network_create());
}

/* Deleting the devices reports leaks, even those that debugfs cannot show. */
FIXTURE_TEARDOWN(fuzz)
{
	ksft_print_msg("%lu operations succeeded; to repeat: --seed %llu --ops %llu\n",
		       (unsigned long)ops_succeeded, seed, ops_run);
	network_destroy();
	EXPECT_TRUE(health_ok(&self->health) && network_check(tracker_empty));
}

TEST_F_TIMEOUT(fuzz, only_tables_hold, INT_MAX / 1000)
{
	long long start_ms = now_ms();
	unsigned int round = 0;
	bool destructive = false;

	do {
		if (destructive) {
			network_destroy();
			ASSERT_TRUE(network_check(tracker_empty));
			ASSERT_EQ(0, network_create());
		}
		destructive = round++ % DESTROY_PERIOD == FIRST_DESTROY;
		run_round(destructive);
		ASSERT_TRUE(network_check(tracker_only_table));
		ASSERT_TRUE(health_ok(&self->health));
		ASSERT_EQ(0, owners.strangers);
	} while ((!max_ops || ops_run < max_ops) &&
		 (!max_seconds || (now_ms() - start_ms) / 1000 < max_seconds));

	if (owners_available()) {
		ksft_print_msg("%lu owners in %lu listings\n", owners.ours, owners.listings);
		ASSERT_TRUE(owners.ours || round <= FIRST_DESTROY);
	} else {
		ksft_print_msg("owners not listed: needs the option and the first PID namespace\n");
	}

	/* A run that got nowhere proves nothing, but it may just have been short. */
	if (steps_succeeded[AWAIT_ESTABLISHED] && steps_succeeded[AWAIT_JOINED] &&
	    steps_succeeded[CREATE_AH] && steps_succeeded[MODIFY_QP_RTR])
		return;
	ASSERT_GE(FIRST_DESTROY, round)
		TH_LOG("a connection, a join, an AH or a QP was never made");
	SKIP(return, "too short to make a connection, a join, an AH and a QP");
}

static void __noreturn exit_with_usage(void)
{
	fprintf(stderr, "usage: gid_fuzz [--seed N] [--ops N] [--seconds N]\n"
		"Stops at the first limit it reaches; without one, after %d seconds.\n",
		DEFAULT_SECONDS);
	exit(KSFT_FAIL);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument },
		{ "ops", required_argument },
		{ "seconds", required_argument },
		{}
	};
	unsigned long long * const values[] = { &seed, &max_ops, &max_seconds };
	int option, i;
	char *end;

	while (!(option = getopt_long(argc, argv, "", options, &i))) {
		errno = 0;
		*values[i] = strtoull(optarg, &end, 10);
		if (!isdigit(*optarg) || *end || errno || (!*values[i] && values[i] != &seed)) {
			fprintf(stderr, "--%s cannot be '%s'\n", options[i].name, optarg);
			exit_with_usage();
		}
	}
	if (option != -1 || optind < argc)
		exit_with_usage();
	if (!max_ops && !max_seconds)
		max_seconds = DEFAULT_SECONDS;
}

int main(int argc, char **argv)
{
	if (getrandom(&seed, sizeof(seed), 0) < 0)
		ksft_exit_fail_perror("getrandom");
	parse_options(argc, argv);

	env_setup();
	env_require_module("8021q");
	env_require_module("rdma_rxe");
	env_require_module("siw");
	tracker_require();

	/* The options were ours, and none is left for the harness. */
	optind = 1;
	return test_harness_run(1, argv);
}
