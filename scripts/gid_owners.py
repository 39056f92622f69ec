#!/usr/bin/env drgn
# SPDX-License-Identifier: GPL-2.0
"""
List the GID entries of the RDMA devices, and who holds them.

A deleted RoCE GID entry keeps its slot for as long as a QP, a cm_id or an
address handle (AH) uses it, so an address that returns gets another index.
sysfs shows neither such an entry nor its owners. This script does, and says
what the removal of a device is waiting for. It only reads.

  drgn gid_owners.py                  everything
  drgn gid_owners.py 3                what is at index 3?
  drgn gid_owners.py 192.0.2.1        which index has this address?
  drgn -c vmcore gid_owners.py        the same from a crash dump

It needs root, drgn (https://github.com/osandov/drgn) and the kernel's debug
information. It exits with 1 if a deleted entry is held, and with 2 on an error.
"""

from __future__ import annotations

import argparse
import json
import signal
import struct
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from glob import glob
from ipaddress import IPv6Address, ip_address
from typing import Any, Callable, Iterable, Iterator, TypeVar

from drgn import FaultError, MissingDebugInfoError, Object, Program, ProgramFlags
from drgn import cast, container_of
from drgn.helpers.linux.xarray import xa_for_each, xa_load

T = TypeVar("T")

# From include/uapi/rdma/ib_user_ioctl_cmds.h.
UVERBS_OBJECT_QP = 4
UVERBS_OBJECT_AH = 6
MUTEX_FLAGS = 7
# What reading freed memory can lead to.
VANISHED = (FaultError, MemoryError, OverflowError, ValueError)
GID_TYPES = {
    "IB_GID_TYPE_IB": "ib",
    "IB_GID_TYPE_ROCE": "roce_v1",
    "IB_GID_TYPE_ROCE_UDP_ENCAP": "roce_v2",
}
DEBUG_FILES = "/usr/lib/debug/lib/modules/{}/kernel/drivers/infiniband/core/{}.ko*"
PACKAGES = """\
  Debian:                  apt install linux-image-{0}-dbg
  Ubuntu, from its ddebs:  apt install linux-image-{0}-dbgsym
  Fedora, RHEL and clones: dnf debuginfo-install kernel-{0}
If the modules are a vendor's, install its debug package, or name them with drgn -s."""


class CannotRead(Exception):
    pass


@dataclass(frozen=True)
class Process:
    comm: str
    pid: int
    # In its own PID namespace, if that is not the host's.
    container_pid: int | None

    def __str__(self) -> str:
        inside = f", {self.container_pid} in its container" if self.container_pid else ""
        return f"{self.comm}, pid {self.pid}{inside}"


@dataclass
class Owner:
    """An object that holds a GID entry or a device, and whose it is."""

    type: str
    id: int
    # Those that have its file open now.
    processes: list[Process] = field(default_factory=list)
    # Only if none was found, as when just a mapping keeps the file.
    creator: Process | None = None
    module: str | None = None

    def __str__(self) -> str:
        users = [str(process) for process in self.processes]
        if self.creator:
            users.append(f"made by {self.creator}")
        if self.module:
            users.append(f"module {self.module}")
        return f"{self.type} {self.id} ({'; '.join(users) or 'user unknown'})"


@dataclass
class Entry:
    port: int
    index: int
    gid: str
    type: str
    state: str
    netdev: str | None
    # Made from the MAC address, in a slot that no address can take.
    default: bool
    # A deleted InfiniBand or iWARP entry gives its slot up at once, and harms nobody.
    has_slot: bool
    # Without the table's own.
    refs: int
    # An owner with two references is here twice.
    owners: list[Owner]
    other: int

    @property
    def pinned(self) -> bool:
        return self.state == "deleted" and self.has_slot and self.refs > 0


@dataclass
class Removal:
    by: Process
    # The client that is being told, or None once all have gone.
    client: str | None
    references: int
    waits_for: list[Owner]
    # Those that still have objects on the device. They may not have been told yet.
    modules: list[str]


@dataclass
class Device:
    name: str
    # By port.
    slots: dict[int, int]
    entries: list[Entry]
    open_by: list[Owner]
    removal: Removal | None


@dataclass
class Connection:
    """An ID of ib_cm's. All but its number are addresses."""

    number: int
    address: int
    device: int
    handler: int
    gids: list[int]


def read_connection(pointer: Object) -> Connection:
    private = cast("struct cm_id_private *", pointer)
    cm_id = private.id
    return Connection(int(cm_id.local_id), cm_id.address_of_().value_(), cm_id.device.value_(),
                      cm_id.cm_handler.value_(),
                      [av.ah_attr.grh.sgid_attr.value_() for av in (private.av, private.alt_av)])


def escape(name: Object) -> str:
    return "".join(chr(byte) if 32 < byte < 127 and byte not in b"\\=,();" else f"\\x{byte:02x}"
                   for byte in name.string_()[:64])


def gid_text(gid: IPv6Address) -> str:
    return f"::ffff:{gid.ipv4_mapped}" if gid.ipv4_mapped else str(gid)


def counter(refcount: Object) -> int:
    return int(refcount.refs.counter)


def process_of(task: Object) -> Process:
    # The leader of a thread that has ended may have been freed.
    leader = task.group_leader if task.thread_pid else task
    pid = leader.thread_pid
    level = int(pid.level) if pid else 0
    return Process(escape(leader.comm), int(task.tgid),
                   int(pid.numbers[level].nr) if level else None)


def list_items(head: Object, type_name: str, member: str) -> Iterator[Object]:
    """Unlike drgn's helper, this ends if a change to the list has led it into a loop."""
    item_type = head.prog_.type(type_name)
    seen = {head.address_}
    node = head.next.read_()
    while node.value_() not in seen:
        seen.add(node.value_())
        yield container_of(node, item_type, member)
        node = node.next.read_()
    if node.value_() != head.address_:
        raise FaultError("the list has changed", node.value_())


class Kernel:
    """What does not belong to one device."""

    def __init__(self, prog: Program) -> None:
        self.prog = prog
        self.skipped = 0
        self.notes: list[str] = []
        self.symbols: dict[int, str] = {}
        self.release = prog["UTS_RELEASE"].string_().decode()
        try:
            prog["init_task"].tasks
        except (LookupError, AttributeError, TypeError):
            raise CannotRead(self.lacks("the kernel")) from None
        self.modules = dict(self.each(
            list_items(prog["modules"], "struct module", "list") if "modules" in prog else [],
            lambda module: (escape(module.name), module)))
        self.addresses: dict[str, dict[str, int]] = {}
        devices = self.variable("ib_core", "device.c", "devices")
        clients = self.variable("ib_core", "device.c", "clients")
        if devices is None or clients is None:
            raise CannotRead(self.notes[0] if self.notes else "ib_core is not loaded")
        self.devices, self.clients = devices, clients
        self.uverbs = self.variable("ib_uverbs", "uverbs_main.c", "uverbs_client")
        self.cma = self.variable("rdma_cm", "cma.c", "cma_client")
        self.ucma = self.variable("rdma_ucm", "ucma.c", "ucma_fops")
        # By the address of a device: its IDs in ib_cm.
        self.connections: dict[int, list[Connection]] = defaultdict(list)
        cm = self.variable("ib_cm", "cm.c", "cm")
        if cm is not None:
            for connection in self.each_in(cm.local_id_table, read_connection):
                self.connections[connection.device].append(connection)
        # By a file's private_data: its f_op, process and descriptor.
        self.files: dict[int, list[tuple[int, Object, int]]] = defaultdict(list)
        self.users: dict[int, list[tuple[Process, int]]] = {}
        self.each(list_items(prog["init_task"].tasks, "struct task_struct", "tasks"),
                  self.read_files)

    def lacks(self, what: str) -> str:
        return f"there is no debug information for {what}\n{PACKAGES.format(self.release)}"

    def variable(self, module: str, source: str, name: str) -> Object | None:
        """None if that part of the RDMA core is absent, or cannot be read."""
        def look_up() -> Object | None:
            with suppress(LookupError):
                return self.prog.variable(name, f"infiniband/core/{source}")
            return None

        variable = look_up()
        if module not in self.modules:
            # It is built in, unless drgn was given the file of a module that is not loaded.
            placed = variable is not None and self.symbol(variable.address_of_().value_()) == name
            return variable if placed else None
        # drgn 0.0.22 neither finds nor places the modules of Linux 6.4 and later.
        if variable is None:
            with suppress(MissingDebugInfoError):
                self.prog.load_debug_info(glob(DEBUG_FILES.format(self.release, module)))
            variable = look_up()
        if variable is None:
            self.notes.append(self.lacks(module))
            return None
        if module not in self.addresses:
            self.addresses[module] = self.read_symbols(self.modules[module])
        if name in self.addresses[module]:
            return Object(self.prog, variable.type_, address=self.addresses[module][name])
        # Without CONFIG_KALLSYMS_ALL, only drgn can know.
        if self.symbol(variable.address_of_().value_()) != name:
            raise CannotRead(f"this drgn cannot tell where {module} is loaded; try a newer one")
        return variable

    def read_symbols(self, module: Object) -> dict[str, int]:
        table = module.kallsyms[0]
        array = self.prog.array_type(table.symtab.type_.type, int(table.num_symtab))
        symbols = Object(self.prog, array, address=table.symtab.value_()).value_()
        last = max(symbol["st_name"] for symbol in symbols)
        names = self.prog.read(table.strtab.value_(), last) + (table.strtab + last).string_()
        text = names.decode("latin-1") + "\0"
        addresses = {}
        for symbol in symbols:
            name = text[symbol["st_name"]:text.index("\0", symbol["st_name"])]
            addresses[name], self.symbols[symbol["st_value"]] = symbol["st_value"], name
        return addresses

    def each(self, items: Iterable[Any], read: Callable[[Any], T]) -> list[T]:
        """Reads those items that have not been freed under our hands."""
        results = []
        try:
            for item in items:
                try:
                    results.append(read(item))
                except VANISHED:
                    self.skipped += 1
        except VANISHED:
            self.skipped += 1
        return results

    def each_in(self, xarray: Object, read: Callable[[Object], T]) -> list[T]:
        """Freed memory may be readable, so what was read counts only if it is still listed."""
        def read_listed(item: tuple[int, Object]) -> T:
            result = read(item[1])
            if result and self.prog.flags & ProgramFlags.IS_LIVE and \
                    xa_load(xarray.address_of_(), item[0]) != item[1]:
                raise FaultError("it has gone", item[1].value_())
            return result

        return self.each(xa_for_each(xarray.address_of_()), read_listed)

    def symbol(self, address: int) -> str:
        if address not in self.symbols:
            try:
                self.symbols[address] = self.prog.symbol(address).name
            except LookupError:
                self.symbols[address] = ""
        return self.symbols[address]

    def pointers(self, first: Object, count: int) -> Iterator[tuple[int, Object]]:
        """Those of an array that are not NULL, with their indexes."""
        pointer = first.type_
        word = ("<" if pointer.byteorder == "little" else ">") + ("Q" if pointer.size == 8 else "I")
        start, size = first.address_of_().value_(), count * struct.calcsize(word)
        # A freed table may claim any size.
        self.prog.read(start + size - 1, 1)
        for index, (value,) in enumerate(struct.iter_unpack(word, self.prog.read(start, size))):
            if value:
                yield index, Object(self.prog, pointer, value)

    def read_files(self, task: Object) -> None:
        threads = list_items(task.signal.thread_head, "struct task_struct", "thread_node")
        for address in {thread.files.value_() for thread in threads} - {0}:
            table = Object(self.prog, "struct files_struct *", address).fdt[0]
            for fd, file in self.pointers(table.fd[0], int(table.max_fds)):
                self.files[file.private_data.value_()].append((file.f_op.value_(), task, fd))

    def opened(self, private_data: int) -> list[tuple[Process, int]]:
        """The processes that have that file of uverbs or ucma open, with its descriptor."""
        if private_data not in self.users:
            self.users[private_data] = [
                (process_of(task), fd) for f_op, task, fd in self.files.get(private_data, [])
                if self.symbol(f_op).startswith(("uverbs_", "ucma_"))]
        return self.users[private_data]

    def owner(self, kind: str, number: int, res: Object, files: Iterable[int]) -> Owner:
        processes = [process for file in files for process, _ in self.opened(file)]
        owner = Owner(kind, number, list(dict.fromkeys(processes)))
        if not processes and res.task:
            owner.creator = process_of(res.task)
        elif not processes and not res.user:
            owner.module = self.module_of(res)
        return owner

    def module_of(self, res: Object) -> str | None:
        try:
            return escape(res.kern_name)
        except FaultError:
            # The name went with its module.
            return None


class DeviceReader:
    def __init__(self, kernel: Kernel, device: Object) -> None:
        self.kernel = kernel
        self.prog = kernel.prog
        self.device = device
        # By the address of the ib_gid_attr.
        self.owners: dict[int, list[Owner]] = defaultdict(list)
        # By the address of the QP: the uverbs files that have a handle of it.
        self.qps: dict[int, list[int]] = defaultdict(list)
        # By the address of the ID that it has in ib_cm.
        self.cm_id_of: dict[int, Owner] = {}
        self.cm_ids: list[Owner] = []
        self.open_by: list[Owner] = []
        self.qp_pointer = self.prog.type("struct ib_qp *")
        self.xrc_target = int(self.prog["IB_QPT_XRC_TGT"])
        self.driver_qp = int(self.prog["IB_QPT_DRIVER"])

    def resources(self, kind: str, read: Callable[[Object], T]) -> list[T]:
        pointer = self.prog.type("struct rdma_restrack_entry *")
        return self.kernel.each_in(self.device.res[self.prog[f"RDMA_RESTRACK_{kind}"]].xa,
                                   lambda res: read(cast(pointer, res)))

    def read_file(self, file: Object) -> None:
        users = self.kernel.opened(file.value_())
        self.open_by += [Owner("fd", fd, [process]) for process, fd in users]
        if not users and file.ucontext:
            res = file.ucontext.res
            self.open_by.append(self.kernel.owner("context", int(res.id), res, []))
        self.kernel.each(list_items(file.uobjects, "struct ib_uobject", "list"),
                         lambda uobject: self.read_uobject(file.value_(), uobject))

    def read_uobject(self, file: int, uobject: Object) -> None:
        kind = uobject.uapi_object.id.value_()
        if kind == UVERBS_OBJECT_QP and uobject.object:
            # Each process that opens an XRC target has an ib_qp of its own for it.
            self.qps[cast(self.qp_pointer, uobject.object).real_qp.value_()].append(file)
        elif kind == UVERBS_OBJECT_AH and uobject.object:
            ah = cast("struct ib_ah *", uobject.object)
            owner = self.kernel.owner("AH", int(uobject.id), ah.pd.res, [file])
            gid = ah.sgid_attr.value_()
            # It is cleared when the AH is destroyed.
            if uobject.object:
                self.owners[gid].append(owner)

    def read_qp(self, qp: Object) -> tuple[Owner, list[int]]:
        kind, number, qp_type = "QP", qp.qp_num.value_(), qp.qp_type.value_()
        if qp_type == self.xrc_target:
            kind = "XRC target"
        elif qp_type == self.driver_qp and qp.res.no_track and qp.uobject:
            # Only mlx5 knows its number.
            kind, number = "DCT with the handle", int(cast("struct ib_uobject *", qp.uobject).id)
        return (self.kernel.owner(kind, number, qp.res, self.qps.pop(qp.value_(), [])),
                [qp.av_sgid_attr.value_(), qp.alt_path_sgid_attr.value_()])

    def read_qps(self) -> list[tuple[Owner, list[int]]]:
        qp_type = self.qp_pointer.type
        listed = self.resources("QP", lambda res: self.read_qp(container_of(res, qp_type, "res")))
        # What restrack has not listed is of a kind that it does not track, or has gone.
        left = [Object(self.prog, self.qp_pointer, address) for address in self.qps]
        untracked = self.kernel.each(left, self.read_qp)
        return listed + [(owner, gids) for owner, gids in untracked if owner.type != "QP"]

    def read_cm_id(self, res: Object) -> tuple[Owner, int, int]:
        private = container_of(res, "struct rdma_id_private", "res")
        user, files = private.id, []
        # A listener on all addresses has one more ID for each device.
        if self.kernel.symbol(user.event_handler.value_()) == "cma_listen_handler":
            user = cast(private.type_, user.context).id
        if self.kernel.ucma is not None and \
                self.kernel.symbol(user.event_handler.value_()) == "ucma_event_handler":
            files.append(cast("struct ucma_context *", user.context).file.value_())
        return (self.kernel.owner("cm_id", int(res.id), res, files),
                private.id.route.addr.dev_addr.sgid_attr.value_(), private.cm_id.ib.value_())

    def path_owner(self, connection: Connection) -> Owner:
        cm_id = self.cm_id_of.get(connection.address)
        if cm_id:
            return replace(cm_id, type="path of cm_id")
        handler = self.kernel.symbol(connection.handler) or "an unknown handler"
        return Owner(f"path for {handler} of ib_cm ID", connection.number)

    def read_owners(self) -> None:
        kernel = self.kernel
        if kernel.uverbs is not None:
            uverbs = xa_load(self.device.client_data.address_of_(), kernel.uverbs.client_id)
            if uverbs:
                files = cast("struct ib_uverbs_device *", uverbs).uverbs_file_list
                kernel.each(list_items(files, "struct ib_uverbs_file", "list"), self.read_file)
        holdings = self.read_qps()
        if kernel.cma is not None:
            for owner, gid, ib_cm_id in self.resources("CM_ID", self.read_cm_id):
                holdings.append((owner, [gid]))
                self.cm_ids.append(owner)
                self.cm_id_of[ib_cm_id] = owner
        holdings += [(self.path_owner(connection), connection.gids)
                     for connection in kernel.connections[self.device.value_()]]
        for owner, gids in holdings:
            for gid in gids:
                self.owners[gid].append(owner)
        self.owners.pop(0, None)

    def read_entry(self, address: int, has_slot: bool) -> Entry:
        attr = Object(self.prog, "struct ib_gid_attr *", address)
        entry = container_of(attr, "struct ib_gid_table_entry", "attr")
        state = entry.state.format_(type_name=False)
        live = state == "GID_TABLE_ENTRY_VALID"
        if attr.device != self.device or not (live or state == "GID_TABLE_ENTRY_PENDING_DEL"):
            raise FaultError("it has been freed", address)
        port, index, ndev = int(attr.port_num), int(attr.index), attr.ndev.read_()
        gid_type = attr.gid_type.format_(type_name=False)
        defaults = int(self.device.port_data[port].cache.gid.default_gid_indices)
        refs = max(counter(entry.kref.refcount) - live, 0)
        owners = self.owners.get(address, [])
        gid = IPv6Address(self.prog.read(attr.gid.address_of_().value_(), 16))
        return Entry(port, index, gid_text(gid), GID_TYPES.get(gid_type, gid_type),
                     "live" if live else "deleted", escape(ndev.name) if ndev else None,
                     bool(defaults >> index & 1), has_slot, refs, owners,
                     max(refs - len(owners), 0))

    def read_removal(self) -> Removal | None:
        # It is held throughout a removal, or a move to another namespace.
        lock = self.device.unregistration_lock
        owner = lock.rtmutex.owner if hasattr(lock, "rtmutex") else lock.owner.counter
        task = cast("unsigned long", owner).value_() & ~MUTEX_FLAGS
        if not task:
            return None
        # The clients are told from the last to the first, and then erased.
        left = [index for index, _ in xa_for_each(self.device.client_data.address_of_(),
                                                  advanced=True)]
        client = None
        if left:
            clients = self.kernel.clients.address_of_()
            client = escape(cast("struct ib_client *", xa_load(clients, max(left))).name)
        modules = {module for kind in ("PD", "CQ", "QP", "CM_ID")
                   for module in self.resources(
                       kind, lambda res: None if res.user else self.kernel.module_of(res))
                   if module}
        # If the driver can take the files away, uverbs does not wait for their users.
        files = [] if self.device.ops.disassociate_ucontext else self.open_by
        return Removal(process_of(Object(self.prog, "struct task_struct *", task)), client,
                       counter(self.device.refcount),
                       {"uverbs": files, "cma": self.cm_ids}.get(client or "", []),
                       sorted(modules))

    def read(self) -> Device:
        kernel, device = self.kernel, self.device
        self.read_owners()
        in_table: set[int] = set()
        slots = {}
        ports = [0] if device.is_switch else range(1, int(device.phys_port_cnt) + 1)
        for port in ports if device.port_data else []:
            table = device.port_data[port].cache.gid.read_()
            if table:
                slots[port] = int(table.sz)
                in_table.update(entry.attr.address_of_().value_()
                                for _, entry in kernel.pointers(table.data_vec[0], slots[port]))
        entries = kernel.each(in_table | set(self.owners),
                              lambda gid: self.read_entry(gid, gid in in_table))
        entries.sort(key=lambda entry: (not entry.pinned, entry.port, entry.index))
        removal = kernel.each([self], DeviceReader.read_removal) or [None]
        return Device(escape(device.name), slots, entries, self.open_by, removal[0])


def read_devices(kernel: Kernel, name: str | None) -> list[Device]:
    def read(pointer: Object) -> Device | None:
        device = cast("struct ib_device *", pointer)
        return DeviceReader(kernel, device).read() if name in (None, escape(device.name)) else None

    devices = [device for device in kernel.each_in(kernel.devices, read) if device]
    if kernel.skipped and not devices:
        raise CannotRead("no RDMA device could be read")
    if name and not devices:
        raise CannotRead(f"there is no RDMA device called {name}")
    return sorted(devices, key=lambda device: not any(entry.pinned for entry in device.entries))


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def entry_lines(entry: Entry) -> Iterator[str]:
    state = "deleted and still held" if entry.pinned else entry.state
    netdev = f" on {entry.netdev}" if entry.netdev else ""
    yield f"  port {entry.port} index {entry.index}: {entry.gid} {entry.type}{netdev}, {state}"
    for owner in entry.owners:
        yield f"    {owner}"
    if entry.other:
        yield f"    {plural(entry.other, 'reference')} that no object explains"
    if not entry.pinned:
        return
    if entry.owners:
        again = "set the link down and up" if entry.default else "add the address afresh"
        yield f"    To get the slot back, stop or reconnect these owners, and then {again}."
    else:
        yield "    No owner was found. Neither an AH of the kernel's nor a leak has one."


def removal_lines(removal: Removal) -> Iterator[str]:
    yield f"  being removed, or moved to another namespace ({removal.by})"
    if removal.client:
        yield f"  that is waiting for the client {removal.client}"
    else:
        yield f"  no client is left, and the device has {plural(removal.references, 'reference')}"
    for owner in removal.waits_for:
        yield f"    which waits for {owner}"
    if removal.modules:
        yield f"  modules that still have objects on it: {', '.join(removal.modules)}"


def device_lines(device: Device) -> Iterator[str]:
    yield device.name
    if device.removal:
        yield from removal_lines(device.removal)
    for entry in device.entries:
        yield from entry_lines(entry)
    for owner in device.open_by:
        yield f"  open as {owner}"


def address_of(entry: Entry) -> str:
    return entry.gid[len("::ffff:"):] if "." in entry.gid else entry.gid


def location(entry: Entry) -> str:
    netdev = f" on {entry.netdev}" if entry.netdev else ""
    return f"{address_of(entry)} is at index {entry.index} ({entry.type}{netdev})"


def about_index(index: int, slots: int, entries: list[Entry]) -> Iterator[str]:
    there = [entry for entry in entries if entry.index == index and entry.has_slot]
    live = [entry for entry in there if entry.state == "live"]
    if live and (live[0].type == "ib" or not IPv6Address(live[0].gid).is_link_local):
        yield location(live[0])
        return
    if live:
        yield f"index {index} is link-local ({live[0].gid}), and reaches no IPv4 peer"
    elif there:
        yield f"index {index} is deleted, and was {address_of(there[0])}"
    else:
        yield f"index {index} is {'empty' if index < slots else 'beyond the table'}"
    usable = [location(entry) for entry in entries
              if entry.state == "live" and not IPv6Address(entry.gid).is_link_local]
    yield from usable or ["the port has no address that is not link-local"]


def about_address(gid: IPv6Address, entries: list[Entry]) -> Iterator[str]:
    same = [entry for entry in entries if IPv6Address(entry.gid) == gid]
    live = [location(entry) for entry in same if entry.state == "live"]
    yield from live or [f"{gid.ipv4_mapped or gid} has no GID index"]
    for entry in same:
        if entry.state != "live":
            yield f"it was at index {entry.index} ({entry.type}), which is deleted"


def answers(device: Device, asked: int | IPv6Address) -> Iterator[str]:
    for port, slots in device.slots.items():
        entries = [entry for entry in device.entries if entry.port == port]
        lines = about_index(asked, slots, entries) if isinstance(asked, int) else \
            about_address(asked, entries)
        yield from (f"{device.name} port {port}: {line}" for line in lines)
    for entry in device.entries:
        if entry.pinned and asked in (entry.index, IPv6Address(entry.gid)):
            yield from entry_lines(entry)


def index_or_address(text: str) -> int | IPv6Address:
    if text.isdecimal():
        return int(text)
    address = ip_address(text.partition("%")[0])
    return address if isinstance(address, IPv6Address) else IPv6Address(f"::ffff:{address}")


def main(prog: Program | None) -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("asked", nargs="?", type=index_or_address, metavar="INDEX|ADDRESS")
    parser.add_argument("--device", help="read only this RDMA device")
    parser.add_argument("--json", action="store_true", help="print JSON")
    args = parser.parse_args()
    if prog is None:
        parser.error("run this as root, with drgn")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)

    try:
        kernel = Kernel(prog)
        devices = read_devices(kernel, args.device)
    except VANISHED + (CannotRead,) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (AttributeError, LookupError, TypeError) as error:
        print(f"error: this is not an RDMA core that I know: {error}", file=sys.stderr)
        return 2

    said = [] if args.asked is None else \
        [line for device in devices for line in answers(device, args.asked)]
    if args.json:
        print(json.dumps({"devices": [asdict(device) for device in devices], "answers": said,
                          "skipped": kernel.skipped}))
    else:
        lines = said or [line for device in devices for line in device_lines(device)]
        print("\n".join(lines) or "There is no RDMA device.")
    if kernel.skipped:
        kernel.notes.append(f"skipped {plural(kernel.skipped, 'object')} that changed while "
                            "being read, or that the dump lacks")
    for note in kernel.notes:
        print(f"note: {note}", file=sys.stderr)
    return int(any(entry.pinned for device in devices for entry in device.entries))


if __name__ == "__main__":
    sys.exit(main(globals().get("prog")))
