# A thesis's first chapter and its table of results, from the raw files to a PDF. See README.md.
include ../common.mk

TARGET = pm25
POLLUTANTS = $(if $(DATA),$(TARGET),pm25,no2,so2,o3)
MODELS = auto xgb mlr
RIVAL = xgb
HORIZON = 1,6,24
EFFORT = quick
SAMPLE = --stations 3 --days 1096
override TABLE = tex
override FIGURE = pdf

TABLES = $(call tables,stations filling trends results rival)
FIGURES = $(call figures,coverage filling variation pairs wind roses polar trends skill)
all: $(OUT)/thesis.pdf

OBS = $(OUT)/obs.parquet
FORECASTS = $(STAGES)/forecasts.parquet
# As wide as the text, with a caption in place of the title.
PRINT = --size 160mm --title ''
# Two by two, and half a page high.
SEASONS_SIZE = 105x104mm
# A filter for LaTeX tables, which keeps the columns of these numbers.
keep = awk -v kept='$1' -f columns.awk

# Each analysis is run twice: as LaTeX for a table, and as CSV for the numbers in the text.
DESCRIBE = pmtools describe --columns $(TARGET) $<
CHECK_FILL = pmtools fill --both-sides --check --columns $(TARGET) $<
TREND = pmtools plot trend --columns $(POLLUTANTS) $<
TEST = pmtools compare --metrics rmse,mae,gain,gain_low,gain_high,dm,p_holm $<

# Coverage
$(call tables,stations): $(OBS)
	$(DESCRIBE) --to latex | $(call keep,1 5 6 7 8 9 10 12 13 14) > $@

$(STAGES)/stations.csv: $(OBS)
	$(DESCRIBE) -o $@

$(call figures,coverage): $(OBS)
	pmtools plot coverage --columns $(TARGET) $< $(PRINT) -o $@

# Filled gaps
$(STAGES)/filled.csv: $(OBS)
	pmtools fill --both-sides --interval --columns $(TARGET) $< -o $@

$(call tables,filling): $(OBS)
	$(CHECK_FILL) --to latex | $(call keep,2 3 5 6 7 10) > $@

$(STAGES)/filling.csv: $(OBS)
	$(CHECK_FILL) -o $@

$(call figures,filling): $(STAGES)/filled.csv longest_gap.awk
	awk -v mark=$(TARGET)_filled -f longest_gap.awk $< $< | pmtools plot series --columns $(TARGET) $(PRINT) -o $@

# Variation
$(call figures,variation): $(OBS)
	pmtools plot variation --columns $(TARGET) $< $(PRINT) -o $@

$(STAGES)/variation.csv: $(OBS)
	pmtools plot variation --columns $(TARGET) $< -o $@

$(call figures,pairs): $(OBS)
	pmtools plot pairs $< $(PRINT) -o $@

# Wind
$(call figures,wind): $(OBS)
	pmtools plot rose --by season $< --size $(SEASONS_SIZE) --title '' -o $@

$(call figures,roses): $(OBS)
	pmtools plot rose --columns $(TARGET) --by station $< --size 160x215mm --title '' -o $@

$(call figures,polar): $(OBS)
	pmtools plot polar --columns $(TARGET) --by season $< --size $(SEASONS_SIZE) --title '' -o $@

$(STAGES)/rose.csv: $(OBS)
	pmtools plot rose --columns $(TARGET) $< -o $@

# Trends
$(call figures,trends): $(OBS)
	$(TREND) $(PRINT) -o $@

$(call tables,trends): $(OBS)
	$(TREND) --to latex | $(call keep,1 4 5 6 7 8 9) > $@

$(STAGES)/trends.csv: $(OBS)
	$(TREND) -o $@

# Results
$(FORECASTS): $(OBS)
	pmtools compare $(MODELS) $< --target $(TARGET) --horizon $(HORIZON) \
	    $(if $(filter auto,$(MODELS)),--set effort=$(EFFORT)) --forecasts $@ -o $(STAGES)/leaderboard.csv

$(call tables,results): $(FORECASTS)
	$(TEST) --against persistence -o $@

$(call tables,rival): $(FORECASTS)
	$(TEST) --against $(RIVAL) -o $@

$(STAGES)/results.csv: $(FORECASTS)
	$(TEST) --against persistence -o $@

$(call figures,skill): $(FORECASTS)
	pmtools plot skill $< --size 160x75mm --title '' -o $@

# The document
$(STAGES)/numbers.tex: numbers.awk $(patsubst %,$(STAGES)/%.csv,stations filled filling variation rose trends results)
	awk -v target=$(TARGET) -v horizons=$(HORIZON) -v rival=$(RIVAL) -f $^ > $@

# The second run settles the references. LaTeX's messages are in stages/thesis.log.
LATEX = TEXINPUTS=$(OUT):$(STAGES): pdflatex -interaction=batchmode -halt-on-error -output-directory $(STAGES) $<
$(OUT)/thesis.pdf: thesis.tex $(STAGES)/numbers.tex $(TABLES) $(FIGURES)
	$(LATEX) && $(LATEX)
	mv $(STAGES)/thesis.pdf $@

.PHONY: clean-thesis
clean: clean-thesis
clean-thesis:
	rm -f $(OUT)/thesis.pdf
