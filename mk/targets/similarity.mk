# The comparison of files without the rest of the grader, for its tests and its benchmark.

.PHONY: bench-similarity
BENCHES += bench-similarity

$(HOST)/tests/programs/compare_files: \
    $(call objects,$(HOST),src/grader/similarity/*.c src/grader/submissions/*.c src/grader/digest.c)

bench-similarity: $(HOST)/tests/programs/compare_files $(HOST)/bench/stopwatch
	@TOOLS="$$PWD/$(HOST)" $(ROOT)bench/similarity.sh
