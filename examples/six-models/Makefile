# Nguyen et al. (2024): daily PM2.5 from the same day's weather, by six models in six scenarios. See README.md.
include ../common.mk

STATIONS = first:1
FEATURES = weather
MODELS = rf xgb svr ann grnn cnn
SEARCH =
EVERY = --every 1d
SPLIT = --test 20%
SAMPLE = --stations 1 --days 400

SCENARIOS = $(OUT)/table-scenarios.csv
all: $(SCENARIOS) $(call tables,data correlations best) $(call figures,series histograms correlations best $(MODELS))

TASK = --target pm25 --horizon 0
TUNING = $(SEARCH:%=--search %) $(PAPER)

# Table 1, and Figures 2 and 3
$(call tables,data): $(OUT)/obs.parquet
	pmtools describe $< -o $@

$(call figures,series): $(OUT)/obs.parquet
	pmtools plot series --columns pm25,$(FEATURES) $< -o $@

$(call figures,histograms): $(OUT)/obs.parquet
	pmtools plot histogram --columns pm25,$(FEATURES) $< -o $@

# Tables 2 and 3: scenario k has the first k inputs
CORRELATE = pmtools select --pearson --relevance --least 0 --outliers $(TASK) --features $(FEATURES) $<
$(call tables,correlations): $(OUT)/obs.parquet
	$(CORRELATE) -o $@

$(call figures,correlations): $(OUT)/obs.parquet
	$(CORRELATE) | pmtools plot relevance -o $@

# Tables 5, 7, 9, 11, 14 and 16, as one
$(SCENARIOS): $(OUT)/obs.parquet
	pmtools compare $(MODELS) $< $(TASK) --features $(FEATURES) --scenarios pearson --outliers $(TUNING) -o $@

# A model's first row there is its best scenario on validation rows.
BEST_INPUTS = awk -F, 'NR == 1 { while ($$++n != "features"); } $$2 == "$*" { gsub(" ", ",", $$n); print $$n; exit }' $<

$(MODELS:%=$(STAGES)/%.csv): $(STAGES)/%.csv: $(SCENARIOS) $(OUT)/obs.parquet
	pmtools select --outliers $(TASK) --features $(FEATURES) $(OUT)/obs.parquet \
	    | pmtools train $* --features "$$($(BEST_INPUTS))" $(TUNING) | pmtools predict - $(OUT)/obs.parquet --all -o $@

# Yesterday's value, which the six are not given.
$(STAGES)/persistence.csv: $(OUT)/obs.parquet
	pmtools train persistence --target pm25 --horizon 1 $< | pmtools predict - $< --all -o $@

# Figures 4 to 9
$(call figures,$(MODELS)): $(call figures,%): $(STAGES)/%.csv
	pmtools plot scatter --split all $< -o $@

# Table 17
$(call tables,best): $(MODELS:%=$(STAGES)/%.csv) $(STAGES)/persistence.csv
	pmtools evaluate $^ --split all --metrics rmse,mape,ia,nmb -o $@

$(call figures,best): $(MODELS:%=$(STAGES)/%.csv)
	pmtools compare $^ | pmtools plot scores --metrics rmse,mape,ia,lead --title "PM2.5: scores on test rows" -o $@
