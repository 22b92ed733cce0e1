# make calibrate [FILES='a.c b.c' or a download] [COURSE=folder] [TRACES=folder]: grades those files,
# and proposes a scale for the traces. docs/scoring.md explains.

##make calibrate      fit a scale to your traces and FILES=solutions, or a class

.PHONY: calibrate

FILES = $(if $(filter command line,$(origin MM)),$(call quote,$(MM)), \
            $(addprefix $(ROOT)allocators/mm-,implicit.c explicit.c segregated.c))

# The folder starts empty, since a grader keeps the students of earlier runs.
calibrate: grader
	$(Q)rm -rf build/calibration
	$(Q)$(GRADER) --calibrate --public --roster none --adjust none --against none -o build/calibration \
	    $(if $(COURSE),--course $(call quote,$(COURSE_FOLDER))) \
	    $(if $(TRACES),--traces $(call quote,$(TRACES))) -- $(FILES)
