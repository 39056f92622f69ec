// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "kselftest.h"
#include "sequence.h"

static const enum step connection[] = {
	CREATE_IWARP_QPS, CREATE_LISTENER, BIND_LISTENER, LISTEN,
	CREATE_CLIENT, RESOLVE_ADDR, AWAIT_ADDR, RESOLVE_ROUTE, AWAIT_ROUTE,
	CONNECT, AWAIT_REQUEST, ACCEPT, AWAIT_REPLY, ESTABLISH, AWAIT_ESTABLISHED,
};

const struct sequence sequences[] = {
	{
		.name = "bind",
		.ps = RDMA_PS_TCP,
		.steps = { CREATE_CLIENT, BIND, DESTROY_CLIENT },
	}, {
		.name = "rebind",
		.ps = RDMA_PS_TCP,
		.setup = { CREATE_LISTENER, BIND_LISTENER, CREATE_CLIENT },
		.steps = { BIND_TAKEN, BIND },
	}, {
		.name = "listen",
		.ps = RDMA_PS_TCP,
		.setup = { CREATE_LISTENER },
		.steps = { BIND_LISTENER, LISTEN, DESTROY_LISTENER },
	}, {
		.name = "listen_any",
		.ps = RDMA_PS_TCP,
		.setup = { CREATE_LISTENER },
		.steps = { BIND_LISTENER_ANY, LISTEN },
	}, {
		.name = "resolve",
		.ps = RDMA_PS_TCP,
		.workers = true,
		.steps = { CREATE_CLIENT, RESOLVE_ADDR, AWAIT_ADDR, RESOLVE_ROUTE, AWAIT_ROUTE },
	}, {
		.name = "resolve_cancel",
		.ps = RDMA_PS_TCP,
		.setup = { CREATE_CLIENT },
		.steps = { RESOLVE_ABSENT, DESTROY_CLIENT },
	}, {
		.name = "connect",
		.ps = RDMA_PS_TCP,
		.workers = true,
		.sends = true,
		.connect_until = AWAIT_ROUTE,
		.steps = { CONNECT, AWAIT_REQUEST },
	}, {
		.name = "connect_unheard",
		.ps = RDMA_PS_TCP,
		.roce_only = true,
		.workers = true,
		.sends = true,
		.setup = { CREATE_CLIENT, RESOLVE_ADDR, AWAIT_ADDR, RESOLVE_ROUTE, AWAIT_ROUTE },
		.steps = { CONNECT, AWAIT_REJECTED },
	}, {
		.name = "accept",
		.ps = RDMA_PS_TCP,
		.workers = true,
		.sends = true,
		.connect_until = AWAIT_REQUEST,
		.steps = { ACCEPT, AWAIT_REPLY, GET_QP_ATTR, ESTABLISH, AWAIT_ESTABLISHED },
	}, {
		.name = "reject",
		.ps = RDMA_PS_TCP,
		.workers = true,
		.sends = true,
		.connect_until = AWAIT_REQUEST,
		.steps = { REJECT, AWAIT_REJECTED, DESTROY_SERVER },
	}, {
		.name = "disconnect",
		.ps = RDMA_PS_TCP,
		.workers = true,
		.sends = true,
		.connect_until = AWAIT_ESTABLISHED,
		.steps = { DISCONNECT, AWAIT_SERVER_DISCONNECTED, DISCONNECT_SERVER,
			   AWAIT_DISCONNECTED },
	}, {
		.name = "notify",
		.ps = RDMA_PS_TCP,
		.roce_only = true,
		.workers = true,
		.sends = true,
		.connect_until = AWAIT_REPLY,
		.steps = { NOTIFY_ESTABLISHED, AWAIT_ESTABLISHED, ESTABLISH,
			   NOTIFY_MIGRATED, NOTIFY_SERVER_MIGRATED },
	}, {
		.name = "sidr",
		.ps = RDMA_PS_UDP,
		.roce_only = true,
		.workers = true,
		.sends = true,
		.connect_until = AWAIT_ROUTE,
		.steps = { CONNECT, AWAIT_REQUEST, ACCEPT, AWAIT_REPLY },
	}, {
		.name = "sidr_reject",
		.ps = RDMA_PS_UDP,
		.roce_only = true,
		.workers = true,
		.sends = true,
		.connect_until = AWAIT_REQUEST,
		.steps = { REJECT, AWAIT_REJECTED },
	}, {
		.name = "multicast",
		.ps = RDMA_PS_UDP,
		.roce_only = true,
		.workers = true,
		.setup = { CREATE_CLIENT, BIND },
		.steps = { JOIN, AWAIT_JOINED, LEAVE, JOIN_SEND_ONLY, AWAIT_JOINED },
	}, {
		.name = "multicast_cancel",
		.ps = RDMA_PS_UDP,
		.roce_only = true,
		.setup = { CREATE_CLIENT, BIND },
		.steps = { JOIN, LEAVE, JOIN_SEND_ONLY, DESTROY_CLIENT },
	}, {
		.name = "ah",
		.roce_only = true,
		.setup = { OPEN_VERBS, FIND_GID },
		.steps = { CREATE_AH, DESTROY_AH, CREATE_MULTICAST_AH },
	}, {
		.name = "modify_qp",
		.roce_only = true,
		.setup = { OPEN_VERBS, FIND_GID, CREATE_QP, MODIFY_QP_INIT },
		.steps = { MODIFY_QP_RTR, MODIFY_QP_RTS, MODIFY_QP_SQD, MODIFY_QP_PATH,
			   MODIFY_QP_ALT_PATH, MODIFY_QP_RESET, MODIFY_QP_INIT,
			   MODIFY_QP_RTR, DESTROY_QP },
	},
};

const int nr_sequences = ARRAY_SIZE(sequences);

void sequence_setup(const struct sequence *sequence, enum step setup[MAX_STEPS])
{
	int i = 0;

	memcpy(setup, sequence->setup, sizeof(sequence->setup));
	if (!sequence->connect_until)
		return;

	do
		setup[i] = connection[i];
	while (connection[i++] != sequence->connect_until);
}
