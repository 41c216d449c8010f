"""Small files in the forms that networks publish, with invented stations and values."""
# ruff: noqa: E501

import io
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import xlsxwriter


def text(*lines):
    return "".join(f"{line}\n" for line in lines)


def timed(header, cells, minutes=60, start="2024-01-01"):
    first = datetime.fromisoformat(start)
    return text(f"time,{header}", *(f"{first + timedelta(minutes=n * minutes)},{cell}" for n, cell in enumerate(cells)))


def zipped(members):
    """A zip file's bytes, from the contents by name."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(name, **sheets):
    with xlsxwriter.Workbook(name, {"default_date_format": "yyyy-mm-dd"}) as book:
        for title, lines in sheets.items():
            sheet = book.add_worksheet(title)
            for number, line in enumerate(lines):
                sheet.write_row(number, 0, line)
    return Path(name)


HONG_KONG_ITEMS = {
    "Carbon Monoxide": 70,
    "Fine Suspended Particulates ": 21,
    "Nitrogen Dioxide": 44,
    "Nitrogen Oxides": 66,
    "Ozone": 83,
    "Respirable Suspended Particulates": 35,
    "Sulphur Dioxide": 4,
}
HONG_KONG = "\ufeff" + text(
    "DATE,POLLUTANT,PIER,OLD/NEW TOWN",
    *(f"0{day}-02-2022,{item},{value},{'N.A.' if day == 2 else value + 1}" for day in (1, 2) for item, value in HONG_KONG_ITEMS.items()),
)  # fmt: skip

CHINA_TYPES = {"AQI": 99, "PM2.5": 48, "PM2.5_24h": 31, "PM10": 88, "PM10_24h": 72, "O3": 60, "O3_8h": 9, "CO": 0.7}
CHINA = text(
    "date,hour,type,9001A,9002A",
    *(f"20220405,{hour},{kind},{value + hour},{'' if hour else value + 10}" for hour in (0, 1) for kind, value in CHINA_TYPES.items()),
)  # fmt: skip


def madrid(*rows, period="H", count=24):
    """Each row is its first cells and a level. Its third period is invalid."""
    names = ";".join(f"{period}{n:02};V{n:02}" for n in range(1, count + 1))
    header = f"PROVINCIA;MUNICIPIO;ESTACION;MAGNITUD;PUNTO_MUESTREO;ANO;MES;{'DIA;' if period == 'H' else ''}{names}"
    cells = [["00555;N" if n == 2 else f"{level + n:05};V" for n in range(count)] for _, level in rows]
    return text(header, *(";".join([first, *own]) for (first, _), own in zip(rows, cells, strict=True)))


MADRID = madrid(("28;079;77;9;x;2022;05;06", 11), ("28;079;77;6;x;2022;05;06", 0.5), ("28;079;77;20;x;2022;05;06", 3))

AIRNOW_TECH = text(
    "Agency,Site,Site AQS,Param,Param AQS,POC,Method,Duration,Date (UTC),Time (UTC),Date (LST),Time (LST),Offset (LST),Value,Unit,QC Code",
    *(
        f"ABC,Elm Park,990020003,{param},1,1,200,1 Hr,07/02/2022,0{6 + hour}:00,07/02/2022,0{hour}:00,-06:00,{value},{unit},{code}"
        for param, hour, value, unit, code in [
            ("PM2.5-88101", 0, 9, "UG/M3", 0),
            ("PM2.5-88101", 1, 555, "UG/M3", 9),
            ("PM2.5-88101", 2, 555, "UG/M3", 9),
            ("PM2.5-88502", 0, 30, "UG/M3", 0),
            ("PM2.5-88502", 2, 12, "UG/M3", 0),
            ("RHUM", 0, 50, "PERCENT", 0),
            ("SRAD", 0, 3, "WATTS/M2", 0),
        ]
    ),
)

MIXED_PERIODS = text(
    "date,date_end,site,variable,process,validity,unit,value",
    "2022-06-01 00:00:00,2022-06-01 01:00:00,zz1,pm10,1,1,ug.m-3,20",
    "2022-06-01 01:00:00,2022-06-01 02:00:00,zz1,pm10,1,-1,ug.m-3,555",
    "2022-06-01 02:00:00,2022-06-01 03:00:00,zz1,pm10,1,2,ug.m-3,22",
    "2022-05-31 23:00:00,2022-06-01 23:00:00,zz1,pm10,2,1,ug.m-3,41",
)

SINCA = text(
    "FECHA (YYMMDD);HORA (HHMM);Registros validados;Registros preliminares;Registros no validados;",
    "220601;0000;31;99;;",
    "220602;0000;;42,5;;",
    "220603;0000;;;53,25;",
    "220604;0000;;;;",
)

DUTCH = text(
    "Datum export;20230701;;;StationsCode;NL98001;NL98002",
    "Periode;20220101 00:00 - 20221231 23:59;;;Stationsnaam;Dorp-Kerkstraat;Stad-Laan",
    ";;;;Latitude,Longitude;(52.1,4.5);(52.2,4.6)",
    "Component;Bep.periode;Eenheid; Begindatumtijd;Einddatumtijd;NL98001;NL98002",
    "PM25;uur;µg/m³;20220101 00:00;20220101 01:00;10.5;20.5",
    "PM25;uur;µg/m³;20220101 01:00;20220101 02:00;11.5;",
)

GIOS = [
    ["Nr", 1, 2],
    ["Kod stacji", "XxJeden", "XxDwa"],
    ["Wskaźnik", "PM10", "PM10"],
    ["Czas uśredniania", "1g", "1g"],
    ["Jednostka", "ug/m3", "ug/m3"],
    ["Czas pomiaru", "XxJeden-PM10-1g", "XxDwa-PM10-1g"],
    [datetime(2022, 1, 1, 1), "40,25", "70,5"],
    [datetime(2022, 1, 1, 2), "41,25", "71,5"],
]

SEOUL = text(
    "측정일시,측정소명,이산화질소농도(ppm),오존농도(ppm),일산화탄소농도(ppm),아황산가스농도(ppm),미세먼지농도(㎍/㎥),초미세먼지농도(㎍/㎥)",
    "20220101,다라구,0.020,0.010,0.5,0.004,33,17",
    "20220102,다라구,0.020,0.010,0.5,0.004,34,18",
)

LONDON = text(
    "Site,Species,ReadingDateTime,Value,Units,Provisional or Ratified",
    "QQ1,NOX,01/02/2022 00:00,60.5,ug m-3 as NO2,R",
    "QQ1,PM2.5,01/02/2022 00:00,8.5,ug m-3,R",
    "QQ1,CO,01/02/2022 00:00,0.3,mg m-3,P",
    "QQ1,PM2.5,01/02/2022 00:15,,ug m-3,P",
)


def cpcb(*blocks):
    """Each block is its station or None, its pollutant and its level."""
    lines = [["CENTRAL POLLUTION CONTROL BOARD"], ["Station", "Uttar, Nagar - XPCB,    Dakshin, Nagar - YPCB"], []]
    for station, pollutant, level in blocks:
        lines += [[" ", " ", station]] if station else [[]]
        lines += [["Prescribed Standards", " ", "0-60"], ["From Date", "To Date", pollutant]]
        lines += [[f"0{day}-02-2022 00:00", f"0{day + 1}-02-2022 00:00", str(level + day)] for day in (1, 2, 3)]
    return workbook("report.xlsx", Sheet1=lines)
