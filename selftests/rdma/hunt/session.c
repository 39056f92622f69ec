// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../lib/deadline.h"
#include "../lib/gid.h"
#include "session.h"

/* Below the ephemeral ports. */
#define FIRST_PORT	10000
#define NR_PORTS	20000
/* The CM only passes a RoCE QP number on. No real QP has one of these. */
#define FAKE_QPN	0x800000

/* The CM remembers ports and QP numbers for a while, so use fresh ones. */
static unsigned int fresh(void)
{
	static atomic_uint next;

	return next++;
}

static bool is_ipv6(const struct session *s)
{
	return strchr(s->config.ip, ':');
}

/* Keep @ret in @handle, unless it is an error. */
static int keep(int *handle, int ret)
{
	if (ret < 0)
		return ret;
	*handle = ret;
	return 0;
}

/* Handles are reused, so forget one as it is destroyed. */
static int take(int *handle)
{
	int old = *handle;

	*handle = -1;
	return old;
}

static int refused(int ret, int error)
{
	if (ret == -error)
		return 0;
	return ret ?: -EPROTO;
}

static int create_id(struct session *s, int *fd, int *id)
{
	int ret = *fd < 0 ? keep(fd, cm_open()) : 0;

	return ret ?: keep(id, cm_create_id(*fd, s->config.ps));
}

static int create_client(struct session *s)
{
	return create_id(s, &s->client_fd, &s->client);
}

static int create_listener(struct session *s)
{
	return create_id(s, &s->server_fd, &s->listener);
}

static int bind_client(struct session *s)
{
	return cm_bind(s->client_fd, s->client, s->config.ip, 0);
}

/* This fails only after it has taken the device and the GID. */
static int bind_taken(struct session *s)
{
	return refused(cm_bind(s->client_fd, s->client, s->config.ip, s->port),
		       EADDRINUSE);
}

static int bind_listener(struct session *s)
{
	return cm_bind(s->server_fd, s->listener, s->config.ip, s->port);
}

static int bind_listener_any(struct session *s)
{
	return cm_bind(s->server_fd, s->listener, is_ipv6(s) ? "::" : "0.0.0.0",
		       s->port);
}

static int start_listening(struct session *s)
{
	return cm_listen(s->server_fd, s->listener);
}

static int resolve_addr(struct session *s)
{
	return cm_resolve_addr(s->client_fd, s->client, NULL, s->config.ip, s->port);
}

/* Host 10 of the subnet never answers, so the request stays pending. */
static int resolve_absent(struct session *s)
{
	char absent[INET6_ADDRSTRLEN];

	snprintf(absent, sizeof(absent), "%s0", s->config.ip);
	return cm_resolve_addr(s->client_fd, s->client, s->config.ip, absent, s->port);
}

static int resolve_route(struct session *s)
{
	return cm_resolve_route(s->client_fd, s->client);
}

/* siw warns if it is given the number of a QP that does not exist. */
static bool lacks_qps(const struct session *s)
{
	return !s->client_qpn || !s->server_qpn;
}

static int send_request(struct session *s)
{
	int ret;

	if (lacks_qps(s))
		return -ENOENT;

	ret = cm_connect(s->client_fd, s->client, s->client_qpn);
	if (!ret)
		s->connecting = true;
	return ret;
}

/*
 * Answering twice, or establishing too early, sends a REJ while a REP or REQ is
 * still out. ib_cm goes on repeating that, and closing the id waits a minute.
 */
static int accept_request(struct session *s)
{
	int ret;

	if (lacks_qps(s))
		return -ENOENT;
	if (s->accepted)
		return -EALREADY;

	ret = cm_accept(s->server_fd, s->server, s->server_qpn);
	s->accepted = !ret;
	return ret;
}

static int establish(struct session *s)
{
	return s->connecting ? -EBUSY : cm_establish(s->client_fd, s->client);
}

static int reject(struct session *s)
{
	return s->accepted ? -EALREADY : cm_reject(s->server_fd, s->server);
}

static int get_qp_attr(struct session *s)
{
	struct ib_uverbs_qp_attr attr;

	return cm_init_qp_attr(s->client_fd, s->client, QP_RTR, &attr);
}

static int notify_established(struct session *s)
{
	return cm_notify(s->server_fd, s->server, CM_NOTIFY_COMM_EST);
}

static int notify_migrated(struct session *s)
{
	return cm_notify(s->client_fd, s->client, CM_NOTIFY_PATH_MIG);
}

static int notify_server_migrated(struct session *s)
{
	return cm_notify(s->server_fd, s->server, CM_NOTIFY_PATH_MIG);
}

/* iw_cm would sleep until the server answers, and that is this thread. */
static bool client_would_block(const struct session *s)
{
	return s->config.iwarp && s->connecting;
}

static int disconnect(struct session *s)
{
	return client_would_block(s) ? -EBUSY : cm_disconnect(s->client_fd, s->client);
}

static int disconnect_server(struct session *s)
{
	return cm_disconnect(s->server_fd, s->server);
}

/*
 * Always a new group: if an id is in a group twice, rdma_leave_multicast() may
 * end the other membership than the one that ucma then frees.
 */
static int join_group(struct session *s, bool send_only)
{
	unsigned int n = fresh();
	char group[INET_ADDRSTRLEN];

	snprintf(group, sizeof(group), "239.1.%u.%u", n >> 8 & 0xff, n & 0xff);
	return keep(&s->membership, cm_join(s->client_fd, s->client, group, send_only));
}

static int join(struct session *s)
{
	return join_group(s, false);
}

static int join_send_only(struct session *s)
{
	return join_group(s, true);
}

static int leave(struct session *s)
{
	return cm_leave(s->client_fd, take(&s->membership));
}

static int destroy_client(struct session *s)
{
	return client_would_block(s) ? -EBUSY : cm_destroy_id(s->client_fd, take(&s->client));
}

static int destroy_server(struct session *s)
{
	return cm_destroy_id(s->server_fd, take(&s->server));
}

static int destroy_listener(struct session *s)
{
	return cm_destroy_id(s->server_fd, take(&s->listener));
}

static int await(struct session *s, int fd, enum cm_event expected)
{
	struct rdma_ucm_event_resp event;
	int ret = cm_get_event(fd, &event, s->config.patience_ms);

	if (ret)
		return ret;
	if (event.event == CM_EVENT_CONNECT_REQUEST)
		s->server = event.id;
	return event.event == expected ? 0 : -EPROTO;
}

static int await_addr(struct session *s)
{
	return await(s, s->client_fd, CM_EVENT_ADDR_RESOLVED);
}

static int await_route(struct session *s)
{
	return await(s, s->client_fd, CM_EVENT_ROUTE_RESOLVED);
}

static int await_request(struct session *s)
{
	return await(s, s->server_fd, CM_EVENT_CONNECT_REQUEST);
}

static int await_reply(struct session *s)
{
	bool needs_rtu = s->config.ps == RDMA_PS_TCP && !s->config.iwarp;
	int ret;

	ret = await(s, s->client_fd,
		    needs_rtu ? CM_EVENT_CONNECT_RESPONSE : CM_EVENT_ESTABLISHED);
	if (!ret)
		s->connecting = false;
	return ret;
}

static int await_established(struct session *s)
{
	return await(s, s->server_fd, CM_EVENT_ESTABLISHED);
}

static int await_rejected(struct session *s)
{
	return await(s, s->client_fd,
		     s->config.ps == RDMA_PS_TCP ? CM_EVENT_REJECTED : CM_EVENT_UNREACHABLE);
}

static int await_disconnected(struct session *s)
{
	return await(s, s->client_fd, CM_EVENT_DISCONNECTED);
}

static int await_server_disconnected(struct session *s)
{
	return await(s, s->server_fd, CM_EVENT_DISCONNECTED);
}

static int await_joined(struct session *s)
{
	return await(s, s->client_fd, CM_EVENT_MULTICAST_JOIN);
}

static int open_verbs(struct session *s)
{
	return s->verbs.fd < 0 ? verbs_open(&s->verbs, s->config.dev) : -EEXIST;
}

static int find_gid(struct session *s)
{
	return keep(&s->gid, gid_find(s->config.dev, s->config.ip));
}

static int create_ah(struct session *s)
{
	return keep(&s->ah, verbs_create_ah(&s->verbs, s->gid, s->config.ip));
}

static int create_multicast_ah(struct session *s)
{
	return keep(&s->ah, verbs_create_ah(&s->verbs, s->gid,
					    is_ipv6(s) ? "ff05::1:1" : "239.0.1.1"));
}

static int destroy_ah(struct session *s)
{
	return verbs_destroy_ah(&s->verbs, take(&s->ah));
}

static int create_rc_qp(struct session *s, __u32 *qpn)
{
	return keep(&s->qp, verbs_create_qp(&s->verbs, IB_UVERBS_QPT_RC, qpn));
}

static int create_iwarp_qps(struct session *s)
{
	return open_verbs(s) ?: create_rc_qp(s, &s->client_qpn) ?:
	       create_rc_qp(s, &s->server_qpn);
}

static int create_qp(struct session *s)
{
	return create_rc_qp(s, NULL);
}

static int modify_qp_init(struct session *s)
{
	return verbs_rc_set_state(&s->verbs, s->qp, QP_INIT);
}

static int modify_qp_rtr(struct session *s)
{
	return verbs_rc_set_rtr(&s->verbs, s->qp, s->gid, s->config.ip, s->server_qpn);
}

static int modify_qp_rts(struct session *s)
{
	return verbs_rc_set_state(&s->verbs, s->qp, QP_RTS);
}

/* Until a worker has drained the QP, rxe refuses any further change of state. */
static int modify_qp_sqd(struct session *s)
{
	int ret = verbs_rc_set_state(&s->verbs, s->qp, QP_SQD);

	if (ret)
		return ret;
	return wait_for(verbs_rc_set_state(&s->verbs, s->qp, QP_SQD) != -EINVAL,
			s->config.patience_ms) ? 0 : -ETIMEDOUT;
}

static int modify_qp_path(struct session *s)
{
	return verbs_rc_set_path(&s->verbs, s->qp, s->gid, s->config.ip);
}

/* RoCE has no alternate paths, but the core looks up the GID before it says so. */
static int modify_qp_alt_path(struct session *s)
{
	struct ib_uverbs_modify_qp attr = {
		.attr_mask = QP_ATTR_ALT_PATH,
		.alt_dest = { .sgid_index = s->gid, .is_global = 1, .port_num = 1 },
		.alt_port_num = 1,
	};

	if (s->qp < 0)
		return -ENOENT;
	return refused(verbs_modify_qp(&s->verbs, s->qp, &attr), EINVAL);
}

static int modify_qp_reset(struct session *s)
{
	return verbs_rc_set_state(&s->verbs, s->qp, QP_RESET);
}

static int destroy_qp(struct session *s)
{
	return verbs_destroy_qp(&s->verbs, take(&s->qp));
}

enum transports { BOTH, ROCE, IWARP };

static const struct {
	const char *name;
	int (*run)(struct session *s);
	enum transports on;
} steps[NR_STEPS] = {
	[CREATE_CLIENT] = { "create_client", create_client, BOTH },
	[CREATE_LISTENER] = { "create_listener", create_listener, BOTH },
	[BIND] = { "bind_client", bind_client, BOTH },
	[BIND_TAKEN] = { "bind_taken", bind_taken, BOTH },
	[BIND_LISTENER] = { "bind_listener", bind_listener, BOTH },
	[BIND_LISTENER_ANY] = { "bind_listener_any", bind_listener_any, BOTH },
	[LISTEN] = { "start_listening", start_listening, BOTH },
	[RESOLVE_ADDR] = { "resolve_addr", resolve_addr, BOTH },
	[RESOLVE_ABSENT] = { "resolve_absent", resolve_absent, BOTH },
	[RESOLVE_ROUTE] = { "resolve_route", resolve_route, BOTH },
	[CONNECT] = { "send_request", send_request, BOTH },
	[ACCEPT] = { "accept_request", accept_request, BOTH },
	[ESTABLISH] = { "establish", establish, ROCE },
	[REJECT] = { "reject", reject, BOTH },
	[GET_QP_ATTR] = { "get_qp_attr", get_qp_attr, ROCE },
	[NOTIFY_ESTABLISHED] = { "notify_established", notify_established, ROCE },
	[NOTIFY_MIGRATED] = { "notify_migrated", notify_migrated, ROCE },
	[NOTIFY_SERVER_MIGRATED] = { "notify_server_migrated", notify_server_migrated, ROCE },
	[DISCONNECT] = { "disconnect", disconnect, BOTH },
	[DISCONNECT_SERVER] = { "disconnect_server", disconnect_server, ROCE },
	[JOIN] = { "join", join, ROCE },
	[JOIN_SEND_ONLY] = { "join_send_only", join_send_only, ROCE },
	[LEAVE] = { "leave", leave, ROCE },
	[DESTROY_CLIENT] = { "destroy_client", destroy_client, BOTH },
	[DESTROY_SERVER] = { "destroy_server", destroy_server, BOTH },
	[DESTROY_LISTENER] = { "destroy_listener", destroy_listener, BOTH },

	[AWAIT_ADDR] = { "await_addr", await_addr, BOTH },
	[AWAIT_ROUTE] = { "await_route", await_route, BOTH },
	[AWAIT_REQUEST] = { "await_request", await_request, BOTH },
	[AWAIT_REPLY] = { "await_reply", await_reply, BOTH },
	[AWAIT_ESTABLISHED] = { "await_established", await_established, BOTH },
	[AWAIT_REJECTED] = { "await_rejected", await_rejected, BOTH },
	[AWAIT_DISCONNECTED] = { "await_disconnected", await_disconnected, ROCE },
	[AWAIT_SERVER_DISCONNECTED] = {
		"await_server_disconnected", await_server_disconnected, BOTH
	},
	[AWAIT_JOINED] = { "await_joined", await_joined, ROCE },

	[OPEN_VERBS] = { "open_verbs", open_verbs, ROCE },
	[FIND_GID] = { "find_gid", find_gid, ROCE },
	[CREATE_AH] = { "create_ah", create_ah, ROCE },
	[CREATE_MULTICAST_AH] = { "create_multicast_ah", create_multicast_ah, ROCE },
	[DESTROY_AH] = { "destroy_ah", destroy_ah, ROCE },
	[CREATE_IWARP_QPS] = { "create_iwarp_qps", create_iwarp_qps, IWARP },
	[CREATE_QP] = { "create_qp", create_qp, ROCE },
	[MODIFY_QP_INIT] = { "modify_qp_init", modify_qp_init, ROCE },
	[MODIFY_QP_RTR] = { "modify_qp_rtr", modify_qp_rtr, ROCE },
	[MODIFY_QP_RTS] = { "modify_qp_rts", modify_qp_rts, ROCE },
	[MODIFY_QP_SQD] = { "modify_qp_sqd", modify_qp_sqd, ROCE },
	[MODIFY_QP_PATH] = { "modify_qp_path", modify_qp_path, ROCE },
	[MODIFY_QP_ALT_PATH] = { "modify_qp_alt_path", modify_qp_alt_path, ROCE },
	[MODIFY_QP_RESET] = { "modify_qp_reset", modify_qp_reset, ROCE },
	[DESTROY_QP] = { "destroy_qp", destroy_qp, ROCE },
};

void session_init(struct session *s, const struct session_config *config)
{
	*s = (struct session){
		.config = *config,
		.port = FIRST_PORT + fresh() % NR_PORTS,
		.client_fd = -1,
		.client = -1,
		.membership = -1,
		.server_fd = -1,
		.listener = -1,
		.server = -1,
		.verbs = VERBS_CLOSED,
		.ah = -1,
		.qp = -1,
	};

	if (!config->iwarp) {
		s->client_qpn = FAKE_QPN | fresh() % FAKE_QPN;
		s->server_qpn = FAKE_QPN | fresh() % FAKE_QPN;
	}
}

/* On iWARP the client waits for the server, and the QPs wait for both. */
/* The listener goes first: it may have a connection that it could not accept. */
void session_close(struct session *s)
{
	if (s->server_fd >= 0)
		close(take(&s->server_fd));
	if (s->client_fd >= 0)
		close(take(&s->client_fd));
	verbs_close(&s->verbs);
}

bool session_has_step(const struct session *s, enum step step)
{
	return steps[step].on != (s->config.iwarp ? ROCE : IWARP);
}

int session_step(struct session *s, enum step step)
{
	return steps[step].run(s);
}

const char *step_name(enum step step)
{
	return steps[step].name;
}
