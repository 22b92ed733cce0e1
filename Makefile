# make [MM=file.c] [FIT=first|next|best|address] [EDITION=2002|2015|2017] [ALIGNMENT=8|16]
#      [BITS=32|64] [CC=clang] [DEBUG=1] [COURSE=DIR] [FORMULA=2002|2015|2017]
#
# Sources are found beside this file and products go to the current folder, so the same rules
# serve a checkout, an installed copy and the handout. Each file in mk/ has one job.

ROOT := $(patsubst ./%,%,$(dir $(lastword $(MAKEFILE_LIST))))

.PHONY: all clean FORCE
all:

include $(ROOT)mk/settings.mk
include $(ROOT)mk/compile.mk

# The suite comes first, because other targets have its traces among their prerequisites.
SUITE_RULES := $(wildcard $(ROOT)mk/targets/suite.mk)
include $(SUITE_RULES) $(filter-out $(SUITE_RULES),$(sort $(wildcard $(ROOT)mk/targets/*.mk)))

# Only what is in this folder: a lab elsewhere keeps its traces.
clean:
	rm -rf build mdriver mmtrace libmm.so $(if $(ROOT),,$(GENERATED_TRACES))
