# Ab. Rahman et al. (2023): regions, same-day regressions, and PM2.5 a year ahead by ANN-TES. See README.md.
include ../common.mk

REGIONS = 3
FEATURES =
# Both need other readings beside PM2.5. With PM2.5 alone, set them to nothing.
REGRESSIONS = mlr ffbp
HYBRIDS = mlr-tes ann-tes
EVERY = --every 1d
SPLIT = $(if $(DATA),--test 25%,--test-from 2016-03-01)
SAMPLE = --stations 5 --days 1460

all: $(call tables,stations regions smoothing single-models year-ahead first-month $(if $(REGRESSIONS),regressions))
all: $(call figures,dendrogram regions series year-ahead scores first-month $(if $(REGRESSIONS),regressions))

SERIES = $(STAGES)/regions.csv
INPUTS = $(FEATURES:%=--features %)
LAST_TRAINING_DAY = $$(grep ',train' $(SERIES) | cut -d, -f1 | sort | tail -n 1)
YEAR_AHEAD = $(patsubst %,$(STAGES)/year-%.csv,$(HYBRIDS) tes)
BASELINES = $(STAGES)/year-persistence.csv $(STAGES)/year-climatology.csv

# Supplements 2 to 5
$(STAGES)/clustered.parquet: $(OUT)/obs.parquet
	pmtools cluster -k $(REGIONS) $< -o $@

$(SERIES): $(STAGES)/clustered.parquet
	pmtools cluster --regions $< --average $< -o $@

$(call tables,stations): $(STAGES)/clustered.parquet
	pmtools cluster --regions $< --stations $< -o $@

$(call tables,regions): $(STAGES)/clustered.parquet
	pmtools cluster --regions $< --summary $< -o $@

$(call figures,dendrogram): $(OUT)/obs.parquet
	pmtools plot dendrogram -k $(REGIONS) $< -o $@

$(call figures,regions): $(STAGES)/clustered.parquet
	pmtools plot regions $< -o $@

# Figure 3
$(call figures,series): $(SERIES)
	pmtools plot series $< -o $@

$(STAGES)/same-day-%.csv: $(SERIES)
	pmtools train $* $< --per-station --horizon 0 $(INPUTS) $(if $(filter ffbp,$*),$(PAPER)) | pmtools predict - $< -o $@

$(STAGES)/next-day-%.csv: $(SERIES)
	pmtools train $* $< --per-station --horizon 1 $(if $(filter tes,$*),$(PAPER)) | pmtools predict - $< -o $@

$(STAGES)/year-%.model: $(SERIES)
	pmtools train $* $< --per-station --horizon 1..365 $(if $(filter %-tes,$*),$(INPUTS)) $(if $(filter %tes,$*),$(PAPER)) -o $@

$(STAGES)/year-%.csv: $(STAGES)/year-%.model
	pmtools predict $< $(SERIES) --issued $(LAST_TRAINING_DAY) -o $@

$(STAGES)/month-%.csv: $(STAGES)/year-%.csv
	awk -F, 'NR == 1 || $$4 <= 31' $< > $@

# Table 2 and Figure 4
$(call tables,regressions): $(REGRESSIONS:%=$(STAGES)/same-day-%.csv)
	pmtools evaluate $^ --by station --metrics r2,rmse,ia,e,deviation -o $@

$(call figures,regressions): $(REGRESSIONS:%=$(STAGES)/same-day-%.csv)
	pmtools plot forecast $^ --by model -o $@

# Table 3
$(call tables,smoothing): $(STAGES)/year-tes.model
	pmtools inspect $< --table smoothing -o $@

# Table 4
$(call tables,single-models): $(REGRESSIONS:%=$(STAGES)/same-day-%.csv) $(STAGES)/next-day-tes.csv $(STAGES)/next-day-persistence.csv
	pmtools evaluate $^ --by station --metrics r2,rmse -o $@

# Table 5, and Figures 5 and 6
$(call tables,year-ahead): $(YEAR_AHEAD) $(BASELINES)
	pmtools evaluate $^ --pool --by station --metrics rmse,mae,mape,mase,last_year_rmse -o $@

$(call figures,year-ahead): $(YEAR_AHEAD)
	pmtools plot forecast $^ --observations $(SERIES) --by model -o $@

$(call figures,scores): $(YEAR_AHEAD)
	pmtools plot scores $^ --by station --metrics mae,rmse,mape,mase -o $@

# Table 6 and Figure 7
$(call tables,first-month): $(subst /year-,/month-,$(YEAR_AHEAD) $(BASELINES))
	pmtools evaluate $^ --pool --by station --metrics rmse,mape,mape_band -o $@

$(call figures,first-month): $(subst /year-,/month-,$(YEAR_AHEAD))
	pmtools plot forecast $^ --by model -o $@
