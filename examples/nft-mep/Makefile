# Srijiranon and Eiamkanitchat (2021): hourly PM classes by NFT-MEP. See README.md.
include ../common.mk

STATIONS = first:2
TARGETS = pm10 pm25
MONTHS = 2..5
SCALE_3 = th-2018-3
SCALE_5 = th-2018
HISTORIES = 1 6 12 18 24
RIVALS = lstm arimax arima

CASES = $(foreach target,$(TARGETS),$(target)-3 $(target)-5)
all: $(call tables,$(TARGETS:%=history-%) $(TARGETS:%=ablation-%) $(CASES:%=rivals-%) $(CASES:%=horizons-%))
all: $(call figures,$(TARGETS:%=classes-%) $(TARGETS:%=memberships-%) $(CASES:%=confusion-%) $(CASES:%=rivals-%))

# A case is named by its target and its number of classes, and then its variant: pm10-3-12.
part = $(word $1,$(subst -, ,$*))
TASK = --target $(call part,1) --scale $(SCALE_$(or $(call part,2),3)) --months $(MONTHS)
TRAIN = pmtools train nft-mep $(TASK) $(PAPER) $<
PREDICT = pmtools predict - $< --to csv
SCORE = pmtools evaluate --metrics accuracy,f1,mcc

$(STAGES)/history-%.csv: $(OUT)/obs.parquet
	$(TRAIN) --history $(call part,3) | $(PREDICT) | $(call named,history $(call part,3)) > $@

$(STAGES)/nt-%.csv: $(OUT)/obs.parquet
	$(TRAIN) --no-fuzzy | $(PREDICT) | $(call named,nt) > $@

$(STAGES)/horizons-%.csv: $(OUT)/obs.parquet
	$(TRAIN) --horizon 1..3 | $(PREDICT) -o $@

# Figure 2
$(call figures,classes-%): $(OUT)/obs.parquet
	pmtools fuzzify $(TASK) $< | pmtools plot classes --months $(MONTHS) -o $@

# Figure 3
$(call figures,memberships-%): $(OUT)/obs.parquet
	pmtools fuzzify $(TASK) $< | pmtools plot memberships --months $(MONTHS) -o $@

# Tables 3 and 4
$(call tables,history-%): $(foreach hours,$(HISTORIES),$(STAGES)/history-%-3-$(hours).csv)
	pmtools evaluate $^ --by station --per-class -o $@

# Table 5
$(call tables,ablation-%): $(STAGES)/nt-%-3.csv $(STAGES)/history-%-3-6.csv
	sed 's/^history 6,/nft-mep,/' $(lastword $^) | $(SCORE) --by station $< - -o $@

# Tables 6 and 7
$(call tables,rivals-%) $(STAGES)/rivals-%.parquet: $(OUT)/obs.parquet
	pmtools compare nft-mep $(RIVALS) $(TASK) --per-station $(PAPER) $< \
	    --forecasts $(STAGES)/rivals-$*.parquet -o $(call tables,rivals-$*)

$(call figures,rivals-%): $(STAGES)/rivals-%.parquet
	pmtools compare $< --against persistence \
	    | pmtools plot scores --metrics accuracy,f1,mcc,gain \
	    --title "$(subst pm,PM,$(subst pm25,pm2.5,$(call part,1))): scores for $(call part,2) classes" -o $@

# Table 8
$(call tables,horizons-%): $(STAGES)/horizons-%.csv
	$(SCORE) $< -o $@

$(call figures,confusion-%): $(STAGES)/horizons-%.csv
	pmtools plot confusion $< -o $@
