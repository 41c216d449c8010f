# Run in this folder, it writes openair_analyses.json.
library(openair)
hours <- read.csv("openair_hourly_input.csv")
hours$date <- as.POSIXct(hours$date, "UTC", format = "%Y-%m-%dT%H:%M:%SZ")
days <- read.csv("daily_pm10_input.csv")
days$date <- as.POSIXct(days$day, "UTC")

# openair adds up the classes of each direction.
petals <- function(rose) subset(rose$data, wd > 0, grepl("^(Interval|wd)", names(rose$data)))
correlations <- function(method) {
  found <- corPlot(hours, pollutants = c("pm25", "pm10", "o3", "no2", "ws"), method = method, plot = FALSE)
  found$data[c("x", "y", "cor")]
}
by_hour <- timeVariation(hours, pollutant = "pm10", plot = FALSE)$data
by_day <- timeVariation(days, pollutant = "pm10", plot = FALSE)$data
# Its percentages would count rows with a missing value in the whole.
wind <- windRose(na.omit(hours[c("date", "ws", "wd")]), breaks = c(0, 1, 2, 4, 6, 8), calm.thresh = 1.1, plot = FALSE)
pollution <- pollutionRose(na.omit(hours[c("date", "ws", "wd", "pm10")]), pollutant = "pm10", breaks = c(0, 30, 50), plot = FALSE)
surface <- na.omit(polarPlot(hours, pollutant = "o3", k = 30, plot = FALSE)$data[c("u", "v", "z")])
slope <- function(data, ...) na.omit(TheilSen(data, "pm10", plot = FALSE, silent = TRUE, ...)$data$res2$slope)[1]
months <- timeAverage(days[c("date", "pm10")], avg.time = "month")
months$pm10 <- months$pm10 - as.numeric(stl(ts(months$pm10, frequency = 12), "periodic")$time.series[, "seasonal"])

jsonlite::write_json(
  list(
    hour = by_hour$hour$Mean,
    week = by_hour$day.hour[order(by_hour$day.hour$wkday, by_hour$day.hour$hour), ]$Mean,
    weekday = by_day$day$Mean,
    month = by_day$month$Mean,
    wind_rose = petals(wind),
    calm = wind$data$calm[1],
    pollution_rose = petals(pollution),
    polar = round(surface[seq(1, nrow(surface), 97), ], 3),
    slope = slope(days, deseason = TRUE),
    slope_after_periodic_stl = slope(months),
    pearson = correlations("pearson"),
    spearman = correlations("spearman")
  ),
  "openair_analyses.json", dataframe = "columns", auto_unbox = TRUE, digits = 8, na = "null"
)
