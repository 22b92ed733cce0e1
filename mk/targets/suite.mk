# The default suite is every traces/*.rep. This file names the synthetic ones. mmtrace.mk generates
# them, and a copy of the lab that ships them can do without it.

# The options of `mmtrace gen` for each traces/synth-NAME.rep.
SYNTH_alternate := alternate --count 24000 --lifetime 4000
SYNTH_cells := churn --count 30000 --lifetime 4000 --sizes 8,8,24,24,40 --weight 2
SYNTH_coalesce := coalesce --count 60000 --lifetime 128 --sizes 100-700
SYNTH_corners := corners
SYNTH_drift := drift --count 19600 --lifetime 4000
SYNTH_grow := grow --count 15400
SYNTH_huge := huge --sizes 16M
SYNTH_misfit := misfit --count 18000 --lifetime 6000
SYNTH_mix := churn --count 160000 --lifetime 2000
SYNTH_ngrams := phases --count 40000 --lifetime 8000 --sizes 8-16,8-32,24,24
SYNTH_nodes := churn --count 160000 --lifetime 2500 --sizes 16,24,24,32,48
SYNTH_pairs := alternate --count 12000 --lifetime 4000 --sizes 400-500 --weight 2
SYNTH_queue := queue --count 200000 --lifetime 300
SYNTH_strings := churn --count 20000 --lifetime 1500 --sizes power:1-256 --weight 2
SYNTH_uniform := churn --count 5000 --lifetime 200 --sizes 1-32K
SYNTH_vectors := vectors --count 80000
SYNTH_words := phases --count 24000 --lifetime 8000 --sizes 3-8,3-12,24,24 --weight 2

GENERATED_TRACES := $(sort $(patsubst SYNTH_%,$(ROOT)traces/synth-%.rep,$(filter SYNTH_%,$(.VARIABLES))))

all: $(GENERATED_TRACES)

# A driver that was built without them would score on half of the suite.
mdriver: | $(filter-out $(wildcard $(GENERATED_TRACES)),$(GENERATED_TRACES))
