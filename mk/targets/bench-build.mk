# make bench-build [AGAINST=folder]: the CPU time that building takes, here and in another release.

.PHONY: bench-build
BENCHES += bench-build

bench-build:
	@$(ROOT)bench/build.sh $(if $(AGAINST),$(call quote,$(abspath $(AGAINST))))
