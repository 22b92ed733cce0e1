# What the measuring of speed is tested with.
# make bench-cost: how well --cost agrees with the clock. make fit-cost: weights for its model.

.PHONY: bench-cost fit-cost
BENCHES += bench-cost

bench-cost fit-cost: all
	@$(ROOT)bench/cost.py $(if $(filter fit-cost,$@),--fit) $(abspath mmtrace) \
	    CC=$(call quote,$(CC)) EDITION=$(EDITION) ALIGNMENT=$(ALIGNMENT) BITS=$(BITS)

$(HOST)/tests/programs/estimate: $(HOST)/src/driver/estimate.o
