// SPDX-License-Identifier: GPL-2.0
/*
 * usage: holders QPS
 * Leaves GID entries held in the ways that operators have reported, and QPS QPs on
 * a live entry. Prints a row for each holder: device, index, pid or module, objects.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_verbs.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : err(1, "line %d", __LINE__))

/* The slots of rxe0, in the order in which its addresses are added. */
enum { FROM_MAC, FLAPPING, STEADY };

/* Where the next holder takes its object. */
static const char *device = "rxe0";
static int slot, crowd;

static void run(const char *command)
{
	MUST(!system(command));
}

static void configure(const char *lines)
{
	FILE *batch = popen("ip -batch -", "w");

	fputs(lines, batch);
	MUST(!pclose(batch));
}

/* The GID table follows the netdevs from a workqueue. */
static void await_gid(int index, const char *gid)
{
	char path[128], text[64] = "";

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/gids/%d", device, index);
	for (int tries = 0; !strstr(text, gid); tries++) {
		int fd = open(path, O_RDONLY);

		MUST(tries < 600 && read(fd, text, sizeof(text) - 1) > 0);
		close(fd);
		usleep(100000);
	}
}

static struct ibv_pd *new_pd(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context;

	while (*list && strcmp(ibv_get_device_name(*list), device))
		list++;
	context = *list ? ibv_open_device(*list) : NULL;
	MUST(context);
	return ibv_alloc_pd(context);
}

static struct ibv_ah_attr path_to_self(struct ibv_pd *pd)
{
	struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.sgid_index = slot };

	MUST(!ibv_query_gid(pd->context, 1, slot, &path.grh.dgid));
	return path;
}

static void take_qps(int count)
{
	struct ibv_pd *pd = new_pd();
	struct ibv_cq *cq = ibv_create_cq(pd->context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr init = { .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_UC };
	struct ibv_qp_attr attr = { .port_num = 1, .path_mtu = IBV_MTU_256 };

	attr.ah_attr = path_to_self(pd);
	while (count--) {
		struct ibv_qp *qp = ibv_create_qp(pd, &init);

		attr.qp_state = IBV_QPS_INIT;
		MUST(qp && !ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX |
					  IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
		attr.qp_state = IBV_QPS_RTR;
		MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
				    IBV_QP_DEST_QPN | IBV_QP_RQ_PSN));
	}
}

static void take_qp(void)
{
	take_qps(1);
}

static void take_crowd(void)
{
	take_qps(crowd);
}

static void take_ah(void)
{
	struct ibv_pd *pd = new_pd();
	struct ibv_ah_attr path = path_to_self(pd);

	MUST(ibv_create_ah(pd, &path));
}

/* The one that made the QP is gone. */
static void inherit_qp(void)
{
	take_qp();
	if (fork())
		_exit(0);
}

static void take_qp_in_container(void)
{
	MUST(!unshare(CLONE_NEWPID));
	if (fork())
		_exit(0);
	take_qp();
}

static struct rdma_cm_id *await_event(struct rdma_event_channel *channel,
				      enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	MUST(!rdma_get_cm_event(channel, &event) && event->event == type);
	return event->id;
}

/* Both ends, with no QP. The listener is bound to no device. */
static void take_connection(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(7471) };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr *sockaddr = (struct sockaddr *)&address;
	struct rdma_conn_param param = { .qp_num = 100 };
	struct rdma_cm_id *listener, *client;

	MUST(!rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP) &&
	     !rdma_create_id(channel, &client, NULL, RDMA_PS_TCP) &&
	     !rdma_bind_addr(listener, sockaddr) && !rdma_listen(listener, 1));
	inet_pton(AF_INET, "192.0.2.1", &address.sin_addr);
	MUST(!rdma_resolve_addr(client, NULL, sockaddr, 20000));
	MUST(!rdma_resolve_route(await_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED), 20000));
	MUST(!rdma_connect(await_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED), &param));
	param.qp_num++;
	MUST(!rdma_accept(await_event(channel, RDMA_CM_EVENT_CONNECT_REQUEST), &param));
	MUST(!rdma_establish(await_event(channel, RDMA_CM_EVENT_CONNECT_RESPONSE)));
	await_event(channel, RDMA_CM_EVENT_ESTABLISHED);
}

/* Takes the first request of the kernel's 9p client, and never answers. */
static void serve_a_mount(void)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1 } };
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP };
	struct rdma_cm_id *listener, *id;
	struct rdma_addrinfo *address;
	static char request[4096];
	struct ibv_wc received;

	MUST(!rdma_getaddrinfo("0.0.0.0", "5640", &hints, &address) &&
	     !rdma_create_ep(&listener, address, NULL, &init) && !rdma_listen(listener, 1));
	if (!fork()) {
		close_range(3, ~0U, 0);
		mount("192.0.2.1", "/tmp", "9p", 0, "trans=rdma,port=5640");
		err(1, "mount");
	}
	MUST(!rdma_get_request(listener, &id));
	MUST(!rdma_post_recv(id, NULL, request, sizeof(request),
			     rdma_reg_msgs(id, request, sizeof(request))));
	MUST(!rdma_accept(id, NULL) && rdma_get_recv_comp(id, &received) == 1);
	dprintf(STDOUT_FILENO, "%s\t%d\trdma_cm\tQP\n", device, slot);
	dprintf(STDOUT_FILENO, "%s\t%d\t9pnet_rdma\tcm_id,path of cm_id\n", device, slot);
}

static void open_siw(void)
{
	MUST(open("/dev/infiniband/uverbs2", O_RDWR) >= 0);
}

/* Starts a process that takes something and keeps it. Its objects are of those types. */
static void holder(const char *name, void (*take)(void), const char *types)
{
	char pid[16] = "";
	int ready[2];

	MUST(!pipe(ready));
	if (!fork()) {
		take();
		prctl(PR_SET_NAME, name);
		/* As the host numbers it. */
		MUST(readlink("/proc/self", pid, sizeof(pid) - 1) > 0);
		MUST(write(ready[1], pid, sizeof(pid)) > 0);
		pause();
	}
	close(ready[1]);
	MUST(read(ready[0], pid, sizeof(pid)) > 0);
	close(ready[0]);
	dprintf(STDOUT_FILENO, "%s\t%d\t%s\t%s\n", device, slot, pid, types);
}

static void change_mac_and_flap(void)
{
	configure("link add eth1 address 02:00:00:00:00:01 type veth peer name peer1\n"
		  "link set peer1 up\nlink set eth1 up\n"
		  "address add fe80::ff:fe00:1/64 dev eth1 nodad\n");
	run("rdma link add rxe0 type rxe netdev eth1");
	slot = FROM_MAC;
	holder("a b\n\033[2J", take_qp, "QP");
	configure("address flush dev eth1\nlink set eth1 address 02:00:00:00:00:02\n");
	await_gid(FROM_MAC, "0000:0000:0000:0000:0000:0000:0000:0000");

	configure("address add 192.0.2.1/24 dev eth1\naddress add 198.51.100.1/24 dev eth1\n");
	await_gid(STEADY, "c633:6401");
	slot = FLAPPING;
	holder("rank0", take_qp, "QP");
	holder("ah-cache", take_ah, "AH");
	holder("heir", inherit_qp, "QP");
	holder("contained", take_qp_in_container, "QP");
	holder("connected", take_connection, "cm_id,path of cm_id");
	holder("server", serve_a_mount, "QP,cm_id,path of cm_id");
	slot = STEADY;
	holder("bystander", take_crowd, "QP");
	configure("address del 192.0.2.1/24 dev eth1\naddress add 192.0.2.1/24 dev eth1\n");
	await_gid(STEADY + 1, "c000:0201");
}

static void take_bond_down_and_up(void)
{
	device = "rxe1";
	slot = 1;
	configure("link add bond4 type bond\nlink add eth2 type veth peer name peer2\n"
		  "link set peer2 up\nlink set eth2 master bond4\nlink set bond4 up\n"
		  "address add 203.0.113.1/24 dev bond4\n");
	run("rdma link add rxe1 type rxe netdev bond4");
	for (int engine = 0; engine < 8; engine++)
		holder("engine", take_qp, "QP");
	configure("link set bond4 down\naddress flush dev bond4\n"
		  "link set bond4 up\naddress add 203.0.113.1/24 dev bond4\n");
	await_gid(2, "cb00:7101");
}

/* siw cannot take a file away from its user. Not every kernel has siw. */
static void block_a_removal(void)
{
	if (access("/sys/module/siw", F_OK))
		return;
	device = "siw0";
	slot = -1;
	run("rdma link add siw0 type siw netdev peer1");
	holder("opener", open_siw, "fd");
	run("rdma link delete siw0 & while [ -e /dev/infiniband/uverbs2 ]; do sleep 1; done");
}

int main(int argc, char **argv)
{
	MUST(argc == 2 && getenv("JOB"));
	crowd = atoi(argv[1]);
	/* With no link-local addresses, the indexes are known. */
	run("echo 1 >/proc/sys/net/ipv6/conf/default/addr_gen_mode");
	change_mac_and_flap();
	take_bond_down_and_up();
	block_a_removal();
	return 0;
}
