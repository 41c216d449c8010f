# The best forecast that pmtools can make, with its scores, figures and report. See README.md.
include ../common.mk

TARGET = pm25
HORIZON = 1..24
SHOWN = 1,6,24
EFFORT = normal
SCALE = $(if $(DATA),us-2024,cn-2012)
LIMIT = $(if $(DATA),35,75)

all: $(call tables,data horizons stations exceedance inputs) $(OUT)/report.html
all: $(call figures,coverage calendar forecast skill scatter reliability confusion)

OBS = $(OUT)/obs.parquet
MODEL = $(STAGES)/auto.model
FORECASTS = $(STAGES)/forecasts.parquet

$(MODEL): $(OBS)
	pmtools train auto --target $(TARGET) --horizon $(HORIZON) --effort $(EFFORT) $< -o $@

$(FORECASTS): $(MODEL) $(OBS)
	pmtools predict $^ --scale $(SCALE) --exceed $(LIMIT) -o $@

$(call tables,data): $(OBS)
	pmtools describe $< -o $@

$(call tables,horizons): $(FORECASTS)
	pmtools evaluate $< --metrics rmse,mae,skill,coverage,pinball,mcc -o $@

$(call tables,stations): $(FORECASTS)
	pmtools evaluate $< --pool --by station --metrics rmse,mae,skill,coverage -o $@

$(call tables,exceedance): $(FORECASTS)
	pmtools evaluate $< --exceed $(LIMIT) --metrics events,pod,far,csi,exceed_brier -o $@

$(call tables,inputs): $(MODEL) $(OBS)
	pmtools explain $^ -o $@

$(call figures,coverage): $(OBS)
	pmtools plot coverage --columns $(TARGET) $< -o $@

$(call figures,calendar): $(OBS)
	pmtools plot calendar --columns $(TARGET) --scale $(SCALE) $< -o $@

$(call figures,forecast): $(FORECASTS)
	pmtools plot forecast --scale $(SCALE) $< -o $@

$(call figures,skill): $(FORECASTS)
	pmtools plot skill $< -o $@

$(call figures,scatter reliability confusion): $(call figures,%): $(FORECASTS)
	pmtools plot $* --horizon $(SHOWN) $< -o $@

$(OUT)/report.html: $(FORECASTS) $(OBS)
	pmtools report $< --observations $(OBS) -o $@
