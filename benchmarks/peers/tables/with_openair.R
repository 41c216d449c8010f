# Rscript with_openair.R KIND OBSERVATIONS.csv PICTURE.png
# Draws openair's counterpart of a kind of `pmtools plot`, and saves its numbers beside the picture as CSV.
suppressPackageStartupMessages(library(openair))
words <- commandArgs(trailingOnly = TRUE)
pollutants <- c("pm25", "pm10", "o3", "no2", "so2", "co")

readings <- readr::read_csv(words[2], show_col_types = FALSE, progress = FALSE)
names(readings)[names(readings) == "time"] <- "date"

png(words[3], width = 1200, height = 800, res = 150)
numbers <- switch(words[1],
  variation = timeVariation(readings, pollutant = "pm25")$data$hour,
  rose = windRose(readings, angle = 22.5, breaks = c(0, 1, 2, 4, 6, 8), calm.thresh = 0.5, bias.corr = FALSE, paddle = FALSE)$data,
  polar = polarPlot(readings, pollutant = "pm25")$data,
  trend = TheilSen(readings, pollutant = "pm25", deseason = TRUE, autocor = TRUE, silent = TRUE)$data$res2,
  pairs = corPlot(readings, pollutants = intersect(pollutants, names(readings)))$data
)
invisible(dev.off())
write.csv(numbers, sub("png$", "csv", words[3]), row.names = FALSE)
