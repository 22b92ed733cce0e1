# make fuzz [FUZZ_SECONDS=600]: the trace reader and the log importers under libFuzzer, ASan and
# UBSan. It needs clang. fuzz-reader and fuzz-logs run one each. Findings go to build/fuzz/.

.PHONY: fuzz fuzz-reader fuzz-logs

FUZZ_SECONDS := 600
FUZZ_SOURCES := $(wildcard $(ROOT)src/util/*.c $(ROOT)src/trace/*.c) \
                $(addprefix $(ROOT)tools/mmtrace/,logs.c transcript.c)
FUZZ_SEEDS_reader := $(ROOT)tests/traces
FUZZ_SEEDS_logs := $(ROOT)tests/logs

build/fuzz/%: $(ROOT)tests/fuzz/%.c $(FUZZ_SOURCES) $(wildcard $(ROOT)src/*/*.h $(ROOT)tests/*/*.h)
	@mkdir -p $@-corpus
	$(call say,CC,$@)
	$(Q)clang $(LANGUAGE) $(WARNINGS) -O1 -g -fsanitize=fuzzer,address,undefined \
	    -fno-sanitize-recover=all -o $@ $< $(FUZZ_SOURCES) -lm

fuzz: fuzz-reader fuzz-logs

fuzz-reader fuzz-logs: fuzz-%: build/fuzz/%
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -print_final_stats=1 -artifact_prefix=$<- \
	    $<-corpus $(FUZZ_SEEDS_$*)
