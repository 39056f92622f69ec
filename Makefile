# SPDX-License-Identifier: GPL-2.0
# Each target is a script. Variables reach it through the environment.

our_targets := all demo help check test test-all record repro shell decode prove leaks kunit \
	kunitconfig suites kselftest vng build apply tree export refresh drift lint matrix bench \
	check-off check-backports send dist clean
.PHONY: $(our_targets) check-variables
.NOTPARALLEL:
.SILENT:
.DEFAULT_GOAL := all

# make would expand a $ in a value on its way to the environment.
given := $(foreach name,$(.VARIABLES),$(if $(findstring command,$(origin $(name))),$(name)))
$(foreach name,$(given),$(eval override export $(name) := $$(value $(name))))

$(our_targets): check-variables
check-variables: export GIVEN_VARIABLES := $(given)
check-variables: export GIVEN_TARGETS := $(or $(MAKECMDGOALS),all)
check-variables:
	scripts/variables.sh check

all: ## Get Linux, apply the series, build, boot and run the quick selftests
	scripts/selftests.sh
demo: ## Put a real leak back, and show the stack of its holder
	scripts/repro/demo.sh
repro: ## Run FILE=x.c, x.syz, x.sh or syzbot's log, and print who holds the leaked GIDs
	scripts/repro.sh
shell: ## Open a root shell in the guest, with an rxe device ready
	scripts/repro/shell.sh
decode: ## Add file and line to LOG=file and sum up its holders
	scripts/repro/decode.sh
check: ## Run all that needs no kernel build and no boot
	scripts/check/stages.sh check
test: ## What CI runs; STAGES= picks some
	scripts/check/stages.sh test
test-all: ## That, plus arm64, the backports and the long runs; goes on where it stopped
	scripts/check/stages.sh test-all
record: ## Write the last result of each stage to Documentation/results.md
	scripts/check/record.sh
prove: ## Show each fix's test failing without it and passing with it
	scripts/check/prove.sh
leaks: ## Plant the leaks of selftests/leaks/; each must be named
	scripts/check/leaks.sh
kunit: ## Run the KUnit suites
	scripts/check/kunit.sh
kunitconfig: ## Run them built in, by kunit.py from the .kunitconfig
	scripts/check/kunitconfig.sh
suites: ## Run rdma-core's and the kernel's own tests; nothing may be reported
	scripts/check/suites.sh
kselftest: ## Run the selftests in place, by the kernel's make
	scripts/check/kselftest.sh
vng: ## Run the selftests under virtme-ng
	scripts/check/vng.sh
build: ## Only build, and print where the kernel is
	scripts/vm/build.sh --no-boot
apply: ## Only check that the series applies
	scripts/vm/apply.sh
tree: ## Make TREE=dir, a kernel tree with the series as commits
	scripts/series/tree.sh
export: ## Write patches/ and the readable copies from TREE=dir
	scripts/series/export.sh
refresh: ## Carry a change of the mainline patches to the backports
	scripts/series/refresh.sh
drift: ## Check the readable copies against patches/
	scripts/series/drift.sh
lint: ## Run checkpatch, sparse and the other checkers
	scripts/check/lint.sh
matrix: ## Compile every patch, and with other configs and compilers
	scripts/check/matrix.sh
bench: ## Measure what the tracker and the owners cost
	scripts/bench/run.sh
check-off: ## Check that they cost nothing when they are off
	scripts/bench/off.sh
check-backports: ## Check that the backports apply and are in step
	scripts/series/backports.sh
send: ## Prepare the mails with b4, without sending them
	scripts/series/send.sh
dist: ## Write the mboxes, a combined diff and a source archive
	scripts/series/dist.sh
clean: ## Remove the cached builds and logs; the sources stay
	scripts/vm/prune.sh --all

help: ## List the targets and variables
	awk -F':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' Makefile
	scripts/variables.sh help
