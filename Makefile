# `make help` prints each line that starts with ##, from this file and from those in mk/.
#
# Sources are found beside this file and products go to the current folder, so the same rules
# serve a checkout, an installed copy and the handout. Each file in mk/ has one job.

##make                build ./mdriver from mm.c
##  MM=file.c           from another file
##  CFLAGS=...          with your own compiler flags, which grading leaves out
##  DEBUG=1             as make debug does, and with DEBUG defined
##  FIT=best            first, next, best or address, if the file offers the choice
##  EDITION=2002 BITS=32 ALIGNMENT=16 CC=clang
##                      with these settings, in place of the course's or those that make chooses
##  COURSE=folder       under that course's config.h and traces
##  FORMULA=2015        scored as that year's lab was: 2002, 2015 or 2017
##  V=1                 showing each command
##make clean          remove all that was built, but keep your history in .mdriver/

ROOT := $(patsubst ./%,%,$(dir $(lastword $(MAKEFILE_LIST))))

.PHONY: all clean help FORCE
all:

include $(ROOT)mk/settings.mk
include $(ROOT)mk/compile.mk

# The suite comes first, because other targets have its traces among their prerequisites.
SUITE_RULES := $(wildcard $(ROOT)mk/targets/suite.mk)
include $(SUITE_RULES) $(filter-out $(SUITE_RULES),$(sort $(wildcard $(ROOT)mk/targets/*.mk)))

# Only what is in this folder: a lab elsewhere keeps its traces.
clean:
	rm -rf build $(foreach name,mdriver mmtrace libmm.so,$(name) $(name).draft) \
	    $(if $(ROOT),,$(GENERATED_TRACES))

help:
	@sed -n 's/^##//p' $(filter-out %.d,$(MAKEFILE_LIST))
