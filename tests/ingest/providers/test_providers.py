"""Each provider's formats, on small files written for these tests."""
# ruff: noqa: E501

import json
import re
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from downloads import workbook

from pmtools.errors import DataError, UsageError
from pmtools.ingest.providers.catalogue import load_formats, provider_names
from pmtools.ingest.providers.description import FOLDER, Provider

DAY = ",".join(map(str, range(10, 34)))
HOURS = ",".join(f"{hour:02}" for hour in range(24))
AQS = (
    '"State Code","County Code","Site Num","Parameter Code","POC","Latitude","Longitude","Date Local",'
    '"Time Local","Date GMT","Time GMT","Sample Measurement","Units of Measure"\n'
)
UK = "Hourly measurement data supplied by UK-air on 13/02/2025\nAll Data GMT hour ending\nStatus: V=Verified\n"
METEO = "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"

# Name of the file, its text, the columns to look at, and their first rows.
FORMATS = {
    "OpenAQ in summer": (
        "a.csv",
        "location_id,location_name,parameter,value,unit,datetimeUtc,datetimeLocal,timezone\n"
        "7,X,pm25,-0.25,µg/m³,2024-07-01T05:00:00Z,2024-07-01T01:00:00-04:00,America/New_York\n"
        "7,X,o3,0.05,ppm,2024-07-01T05:00:00Z,2024-07-01T01:00:00-04:00,America/New_York\n"
        "7,X,temperature,50,f,2024-07-01T05:00:00Z,2024-07-01T01:00:00-04:00,America/New_York\n"
        "7,X,pm25,-999,µg/m³,2024-07-01T06:00:00Z,2024-07-01T02:00:00-04:00,America/New_York\n",
        "time pm25 o3 temp utc_offset",
        [("2024-06-30 23:00", -0.25, 98.16, 10, -5), ("2024-07-01 00:00", None, None, None, -5)],
    ),
    "OpenAQ quarter hours": (
        "a.csv",
        "location_id,sensors_id,location,datetime,lat,lon,parameter,units,value\n"
        + "".join(f"1,2,X,2025-01-01T{t}:00+05:30,1,2,pm25,µg/m³,{v}\n" for t, v in [("00:15", 1), ("00:30", 2), ("02:30", 3), ("04:30", 4), ("09:00", 5)]),
        "time pm25",
        [("2025-01-01 00:00", 1), ("2025-01-01 00:15", 2)],
    ),
    "OpenAQ API 3": (
        "a.json",
        json.dumps({"meta": {"page": 1}, "results": [
            {"value": 8, "parameter": {"name": "pm25", "units": "µg/m³"},
             "period": {"interval": "01:00:00", "datetimeFrom": {"local": "2024-01-01T03:00:00+01:00"}}},
        ]}, indent=1),
        "time pm25",
        [("2024-01-01 03:00", 8)],
    ),
    "AQS hourly": (
        "hourly.csv",
        AQS
        + '"06","037","0002","88502",3,34,-118,"2024-07-01","20:00","2024-07-02","04:00",99,"Micrograms/cubic meter (LC)"\n'
        '"06","037","0002","88502",3,34,-118,"2024-07-01","21:00","2024-07-02","05:00",7,"Micrograms/cubic meter (LC)"\n'
        '6,37,2,88101,1,34,-118,"2024-07-01","20:00","2024-07-02","04:00",4,"Micrograms/cubic meter (LC)"\n'
        '6,37,2,88101,2,34,-118,"2024-07-01","20:00","2024-07-02","04:00",6,"Micrograms/cubic meter (LC)"\n'
        '6,37,2,61103,1,34,-118,"2024-07-01","20:00","2024-07-02","04:00",10,"Knots"\n'
        '6,37,2,62101,1,34,-118,"2024-07-01","20:00","2024-07-02","04:00",68,"Degrees Fahrenheit"\n',
        "time station pm25 ws temp utc_offset",
        [("2024-07-01 20:00", "060370002", 5, 5.14, 20, -8), ("2024-07-01 21:00", "060370002", 7, None, None, -8)],
    ),
    "AQS daily keeps smoke": (
        "daily.csv",
        "State Code,County Code,Site Num,Parameter Code,POC,Sample Duration,Date Local,Units of Measure,Event Type,"
        "Observation Percent,Arithmetic Mean\n"
        "06,075,0005,88101,3,1 HOUR,2020-09-11,Micrograms/cubic meter (LC),Included,100.0,147\n"
        "06,075,0005,88101,3,24-HR BLK AVG,2020-09-11,Micrograms/cubic meter (LC),Included,100.0,147\n"
        "06,075,0005,88101,3,1 HOUR,2020-09-11,Micrograms/cubic meter (LC),Excluded,100.0,9\n",
        "time pm25",
        [("2020-09-11 00:00", 147)],
    ),
    "AirData since 2024": (
        "ad_viz_plotval_data.csv",
        "Date,Source,Site ID,POC,Daily Mean PM10 Concentration,Units,Daily AQI Value,AQS Parameter Code,Site Latitude\n"
        "01/02/2024,AQS,60371103,1,21,ug/m3 SC,19,81102,34.07\n",
        "time station pm10 lat",
        [("2024-01-02 00:00", "060371103", 21, 34.07)],
    ),
    "AirData maxima": (
        "ad_viz_plotval_data.csv",
        "Date,Site ID,POC,Daily Max 8-hour Ozone Concentration,Units,AQS Parameter Code\n01/02/2024,060371103,1,0.04,ppm,44201\n",
        "",
        [("2024-01-02 00:00", "060371103", 0.04)],
    ),
    "embassy ozone": (
        "a.csv",
        "Site,Parameter,Date (LT),Year,Month,Day,Hour,NowCast Conc.,AQI,Raw Conc.,Conc. Unit,Duration,QC Name\n"
        "Post,OZONE - Principal,1/1/2023 0:00,2023,1,1,0,1,1,10,PPB,1 Hr,Valid\n"
        "Post,OZONE - Principal,1/1/2023 1:00,2023,1,1,1,1,1,985,PPB,1 Hr,Invalid\n",
        "time o3",
        [("2022-12-31 23:00", 19.63), ("2023-01-01 00:00", None)],
    ),
    "StateAir": (
        "a.csv",
        "A fact sheet is available.,,,\n,,,\nSite,Parameter,Date (LST),Year,Month,Day,Hour,Value,Unit,Duration,QC Name\n"
        "Beijing,PM2.5,1/1/2015 0:00,2015,1,1,0,22,µg/mg³,1 Hr,Valid\n",
        "time station pm25",
        [("2015-01-01 00:00", "Beijing", 22)],
    ),
    "AirNow hourly": (
        "HourlyData_2022070104.dat",
        "07/01/22|04:00|360810124|Queens|-5|PM2.5|UG/M3|7.5|DEC\n07/01/22|04:00|360810124|Queens|-5|BARPR|MILLIBAR|1010|DEC\n",
        "time station pm25 pres",
        [("2022-06-30 23:00", "360810124", 7.5, 1010)],
    ),
    "AirNow API": (
        "a.json",
        '[{"UTC":"2019-08-01T03:00","Parameter":"PM2.5","Unit":"UG/M3","Value":10.4,"RawConcentration":10.9,"FullAQSCode":"0637"}]',
        "",
        [("2019-08-01 03:00", "0637", 10.9, 0)],
    ),
    "AirData saved again in Europe": (
        "a.csv",
        "Date;Site ID;POC;Daily Mean PM2.5 Concentration;AQS Parameter Code\n01.02.2024;60371103;1;4,5;88101\n",
        "time pm25",
        [("2024-02-01 00:00", 4.5)],
    ),
    "UK-AIR sites side by side": (
        "a.csv",
        UK + 'Site Name,,"Leeds",,,,"York",\nLatitude,,53.8,,,,53.9,\n'
        "Date,Time,Ozone,Status,Carbon monoxide,Status,Ozone,Status\n"
        "2023-12-31,24:00:00,40,V ugm-3,0.3,V mgm-3,No data,\n\nEnd\n",
        "time station o3 co lat",
        [("2023-12-31 23:00", "Leeds", 40, 300, 53.8), ("2023-12-31 23:00", "York", None, None, 53.9)],
    ),
    "UK-AIR site file": (
        "a.csv",
        "Data supplied by UK-AIR on 1/5/2024\nAll Data GMT hour ending \nStatus: R =Ratified P=Provisional,P*=As supplied\n"
        ',,Hull,,,\nDate,time,"PM<sub>10</sub> particulate matter (Hourly measured)",status,unit,'
        '"Volatile PM<sub>10</sub> (Hourly measured)",status,unit\n \n01-02-2024,01:00,11.5,R,ugm-3 (FIDAS),2,R,ugm-3\n',
        "time station pm10",
        [("2024-02-01 00:00", "Hull", 11.5)],
    ),
    "UK-AIR pollutant file": (
        "a.csv",
        "Data supplied by UK-AIR on 1/11/2022\nAll Data GMT hour ending  \nRows begining ## are Provisional\n"
        "Hull Freetown PM<sub>2.5</sub> particulate matter (Hourly measured) ug/m-3\n   Date   ,"
        + ",".join(f" {hour:02}:00" for hour in range(1, 25))
        + f"\n##01-02-2022,{DAY}\n",
        "time station pm25",
        [("2022-02-01 00:00", "Hull Freetown", 10), ("2022-02-01 01:00", "Hull Freetown", 11)],
    ),
    "CPCB repository": (
        "Raw_Data_2023_site_104_burari_delhi_imd_1Hr.csv",
        "Timestamp,PM2.5 (µg/m³),NOx (ppb),CO (mg/m³),AT (°C),RF (mm),TOT-RF (mm),SR (W/mt2),BP (mmHg)\n"
        "2023-01-01 05:00:00,120,10,1.2,9,0,4,5,750\n",
        "station pm25 nox co temp rain solar pres",
        [("site_104", 120, 18.82, 1200, 9, 0, 5, 999.92)],
    ),
    "air4thai API": (
        "a.json",
        '{"result":"OK","stations":[{"stationID":"36t","params":["PM25","CO"],"data":['
        '{"DATETIMEDATA":"2024-02-01 01:00:00","PM25":19.6,"CO":1},{"DATETIMEDATA":"2024-02-01 02:00:00","PM25":null}]}]}',
        "station pm25 co",
        [("36t", 19.6, 1145.6), ("36t", None, None)],
    ),
    "SIATA flags": (
        "a.csv",
        "Fecha_Hora,codigoSerial,pm25,calidad_pm25\n"
        + "".join(f"2024-07-01 0{n}:00:00,6,{cells}\n" for n, cells in enumerate(["5,-1", "6,2.5", "7,2.6", "8,151", "-9999,1"])),
        "pm25",
        [(5,), (6,), (None,), (None,), (None,)],
    ),
    "Taiwan since 2018": (
        "a.csv",
        f"測站  ,日期  ,測項  ,{HOURS}\n------,------,------,{','.join(['---'] * 24)}\n"
        f"古亭  ,2020/01/01 00:00:00,PM2.5   ,#   ,5   ,x,NA,7*,{DAY[15:]}\n"
        f"古亭  ,2020/01/01 00:00:00,WD_HR   ,888,90,{DAY[6:]}\n",
        "time station pm25 wd",
        [("2020-01-01 00:00", "古亭", None, None), ("2020-01-01 01:00", "古亭", 5, 90)],
    ),
    "Taiwan open data": (
        "a.csv",
        "siteid,sitename,itemname,itemengname,itemunit,monitordate,"
        + ",".join(f"monitorvalue{hour:02}" for hour in range(24))
        + f"\n1,基隆,臭氧,O3,ppb,2025-01-01,{DAY}\n",
        "time station o3",
        [("2025-01-01 00:00", "基隆", 19.63)],
    ),
    "Taiwanese years": (
        "a.csv",
        f"日期,測站,測項,{HOURS}\n104/02/03,仁武,PM10,{DAY}\n",
        "time pm10",
        [("2015-02-03 00:00", 10)],
    ),
    "AirKorea station page": (
        "a.csv",
        "날짜,PM10,PM2.5,오존,이산화질소\n2023-12-31:24,30,-999,0.01,0.02\n",
        "time pm10 pm25 o3",
        [("2023-12-31 23:00", 30, None, 19.63)],
    ),
    "PurpleAir SD card": (
        "a.csv",
        "UTCDateTime,mac_address,current_temp_f,pm2_5_cf_1,pm2_5_cf_1_b\n"
        + "".join(f"2021/03/04T05:{minute:02}:31z,aa:bb,68,10,12\n" for minute in range(0, 60, 2)),
        "time station pm25 pm25_raw temp",
        [("2021-03-04 05:00", "aa:bb", 7.2, 11, 20)],
    ),
    "PurpleAir API": (
        "a.csv",
        "time_stamp,sensor_index,humidity_a,pm2.5_atm\n1700002800,77,40,3.5\n1699999200,77,41,4.5\n",
        "time station pm25 pm25_raw rh",
        [("2023-11-14 22:00", "77", 4.57, 4.5, 41)],
    ),
    "PurpleAir sensor list": (
        "Park (outside) (45.5 -122.6) Primary 60_minute_average 01_01_2020 01_02_2020.csv",
        "created_at,PM2.5_CF1_ug/m3,Temperature_F,Humidity_%,PM2.5_ATM_ug/m3,\n2020-01-01 03:00:00 UTC,9,50,60,8,\n",
        "time station pm25 pm25_raw temp rh",
        [("2020-01-01 03:00", "Park", 5.29, 9, 10, 60)],
    ),
    "Sensor.Community BME280": (
        "a.csv",
        "sensor_id;sensor_type;location;lat;lon;timestamp;pressure;altitude;temperature;humidity\n"
        "9;BME280;5;48.410;9.934;2017-04-11T00:00:45;96011;;11.300;unavailable\n",
        "time pres temp rh lat",
        [("2017-04-11 00:00", 960.11, 11.3, None, 48.41)],
    ),
    "Open-Meteo in summer": (
        "a.csv",
        METEO + "52.5,13.4,38,7200,Europe/Berlin,CEST\n\ntime,temperature_2m (°F),precipitation (inch),windspeed_10m (mp/h)\n"
        "2024-07-01T01:00,68,0,10\n2024-07-01T02:00,50,1,0\n\ntime,temperature_2m_max (°F),a,b,c,d\n2024-07-01,80,1,1,1,1\n",
        "time temp rain ws utc_offset",
        [("2024-07-01 00:00", 20, 25.4, 4.47, 1), ("2024-07-01 01:00", 10, None, 0, 1)],
    ),
    "Open-Meteo daily at two places": (
        "a.csv",
        f"location_id,{METEO}0,1,2,0,0,GMT,GMT\n1,3,4,0,0,GMT,GMT\n\n"
        "location_id,time,shortwave_radiation_sum (MJ/m²),sunshine_duration (s)\n0,2024-01-01,8.64,7200\n1,2024-01-01,0,0\n",
        "station solar sunshine",
        [("1.0_2.0", 100, 2), ("3.0_4.0", 0, 0)],
    ),
    "Open-Meteo air quality": (
        "a.csv",
        METEO + "1,2,0,0,GMT,GMT\n\ntime,pm10 (μg/m³),pm2_5 (μg/m³),carbon_monoxide (μg/m³)\n1700002800,9,5,200\n",
        "time pm25 co",
        [("2023-11-14 23:00", 5, 200)],
    ),
    "POWER daily": (
        "a.csv",
        "-BEGIN HEADER-\nNASA/POWER Source Native Resolution Daily Data \nDates (month/day/year): 02/29/2020 through 03/01/2020 in LST\n"
        "Location: latitude  10.78   longitude -106.7 \nParameter(s): \nPS   MERRA-2 Surface Pressure (kPa) \n"
        "ALLSKY_SFC_SW_DWN   CERES All Sky Surface Shortwave Downward Irradiance (kW-hr/m^2/day) \n-END HEADER-\n"
        "YEAR,DOY,PS,ALLSKY_SFC_SW_DWN\n2020,60,100.3,4.8\n2020,61,-999,-999\n",
        "time pres solar lon",
        [("2020-02-29 00:00", 1003, 200, -106.7), ("2020-03-01 00:00", None, None, -106.7)],
    ),
    "POWER hourly": (
        "a.csv",
        "-BEGIN HEADER-\nNASA/POWER Hourly Data\nDates (month/day/year): 01/01/2020 through 01/01/2020 in UTC\n"
        "PRECTOTCORR   MERRA-2 Precipitation Corrected (mm/day) \n-END HEADER-\nYEAR,MO,DY,HR,PRECTOTCORR\n2020,1,1,5,48\n",
        "time rain utc_offset",
        [("2020-01-01 05:00", 2, 0)],
    ),
    "ISD-Lite calm": (
        "486980-99999-2020",
        "2020 01 01 01   271   240 10112     0     0     6     0 -9999\n2020 01 01 02   271   240 10112     0     0     6    -1 -9999\n",
        "station temp wd ws rain",
        [("486980-99999", 27.1, None, 0, 0)],
    ),
    "UCI five cities": (
        "a.csv",
        "No,year,month,day,hour,season,PM_Dongsi,PM_US Post,TEMP,cbwd,Iws\n1,2010,1,1,3,4,NA,129,-11,cv,1.79\n",
        "station pm25 temp wd",
        [("Dongsi", None, -11, None), ("US Post", 129, -11, None)],
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", FORMATS)
def test_format(etl, rows, case):
    name, text, columns, expected = FORMATS[case]
    assert rows(etl({name: text}), *columns.split())[: len(expected)] == expected


def test_eea_parquet_is_stamped_in_utc_plus_1(etl, rows):
    points = ["FI/SPO-FI00425_06001_100", "FI/SPO-FI00425_00010_100", "FI/SPO-FI00425_00005_100"]
    pl.DataFrame({
        "Samplingpoint": points, "Pollutant": [6001, 10, 5], "Start": datetime(2023, 7, 1, 3), "End": datetime(2023, 7, 1, 4),
        "Value": pl.Series([7, 1, 50]).cast(pl.Decimal(38, 18)), "Unit": ["ug.m-3", "mg.m-3", "ug.m-3"], "AggType": "hour",
        "Validity": [1, 2, -1],
    }).write_parquet("eea.parquet")  # fmt: skip
    assert rows(etl(Path("eea.parquet"))) == [("2023-07-01 04:00", "FI00425", 7, None, 1000, 2)]


def test_cpcb_blocks_are_stacked(etl, rows):
    hour = ["01-02-2019 05:00", "01-02-2019 06:00"]
    report = [
        ["Station", "Manali, Chennai - CPCB"], ["Prescribed Standards", " ", "0-60"], ["From Date", "To Date", "PM2.5"],
        [*hour, "57.19"], [], ["Prescribed Standards", " ", "0-4", "NA"], ["From Date", "To Date", "CO", "NH3"], [*hour, "1.2", "None"],
    ]  # fmt: skip
    table = etl(workbook("r.xlsx", Sheet1=report))
    assert rows(table) == [("2019-02-01 05:00", "Manali, Chennai - CPCB", 57.19, 1200, 5.5, None)]


def test_thai_pollutant_comes_from_the_sheet_and_a_moved_station_is_one(etl, rows):
    days = [
        ["Date", "02T ", "70T*", "70T**"],
        [datetime(2019, 1, 1), "n/a", 5, "n/a"],
        [datetime(2019, 1, 2), 1, "n/a", 6],
    ]
    table = etl(workbook("a.xlsx", PM10=[*days, ["หมายเหตุ", "N/A : ไม่มีข้อมูล"]], notes=[["รหัสสถานี", "ชื่อ"]]))
    assert rows(table, "station", "pm10") == [("02T", None), ("02T", 1), ("70T", 5), ("70T", 6)]


def test_spreadsheet_dates_times_and_sheets_as_stations(etl, rows):
    def sheet(value):
        return [[], ["Date", "Time", "PM2.5"], [datetime(2024, 2, 1), 1 / 24, value], [datetime(2024, 2, 1), 2 / 24, 3]]

    book = workbook("a.xlsx", North=sheet(1), South=sheet(2))
    with pytest.raises(DataError, match="name no station"):
        etl(book)
    assert rows(etl(book, station="{sheet}"))[::2] == [
        ("2024-02-01 01:00", "North", 1),
        ("2024-02-01 01:00", "South", 2),
    ]


def test_one_stray_cell_cannot_fill_the_memory(etl):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "time")
        sheet.write("XFD1048576", 1)
    with pytest.raises(DataError, match="spans over"):
        etl(Path("a.xlsx"))


def test_purpleair_hours_need_two_full_and_agreeing_channels(etl, rows):
    hours = {0: (10, 12), 1: (100, 20), 2: (1, 4), 3: (10, 12)}
    lines = [
        f"2023-01-01T0{hour}:{tens}0:00Z,{a},{'' if (hour, tens) == (3, 0) else b}\n"
        for hour, (a, b) in hours.items()
        for tens in range(6)
    ]
    table = etl("time_stamp,pm2.5_cf_1_a,pm2.5_cf_1_b\n" + "".join(lines))
    assert table["pm25_raw"].to_list() == [11, None, 2.5, None]
    assert table["pm25"].to_list() == [7.204, None, 2.75, None]


def test_an_index_is_never_taken_for_a_concentration(etl):
    text = "date, pm25, pm10, o3\n2024/3/1, 100, 50, 24\n2024/3/2, 50, , 3\n"
    with pytest.raises(DataError, match="--invert"):
        etl(text)
    assert etl(text, invert="us-2012").select("pm25", "pm10", "o3").rows() == [(35.4, 54, None), (12, None, None)]
    assert etl(text, invert="us-2024")["pm25"].to_list() == [35.4, 9]
    assert etl(text, source="table")["pm25"].to_list() == [100, 50]


def test_doubtful_values_go_only_when_asked(etl):
    assert etl(FORMATS["SIATA flags"][1], strict=True)["pm25"].to_list()[:2] == [5, None]


def documented():
    docs = Path(__file__).parents[3] / "docs"
    return "".join((docs / page).read_text(encoding="utf-8") for page in ("providers.md", "your-data.md"))


def test_the_documented_description_reads_its_feed(etl, rows):
    feed, description = (re.search(rf"```{kind}\n(.*?)```", documented(), re.S)[1] for kind in ("csv", "toml"))
    Path("city.toml").write_text(description, encoding="utf-8")
    assert rows(etl(feed, source="city.toml"), "time", "station", "pm10", "co") == [
        ("2024-07-01 12:00", "Nord", 18.5, 300),
        ("2024-07-01 13:00", "Nord", None, None),
    ]


def test_built_in_descriptions_are_valid_and_documented():
    for name in provider_names():
        assert load_formats(str(FOLDER / f"{name}.toml"))
        assert f"`{name}`" in documented()
    assert [key for key in Provider.__dataclass_fields__ if f"`{key}`" not in documented()] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zome = 'UTC'", "did you mean 'zone'"),
        ("zone = 7", "'zone' must be"),
        ("zone = 'Mars/Base'", "not a time zone"),
        ("[columns]\npm25 = 'x'", "'columns' must be"),
        ("[columns]\npm2 = ['x']", "not a role"),
        ("invalid = '('", "not a regular expression"),
        ("stamp = 'middle'", "start, end"),
        ("format = 3", "mine.toml"),
        ("= 1", "mine.toml"),
    ],
)
def test_a_faulty_description_is_explained(etl, text, message):
    Path("mine.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        etl("time,pm25\n2024-01-01,1\n", source="mine.toml")
