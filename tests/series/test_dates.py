import pytest

from csp_iu.io.series.dates import OrderError, band_dates, dates_of, order_of, shared_stem

ORDERED = {
    "frame9 frame10 frame100": "9 10 100",
    "f0998 f1999 f2000 f2500": "0998 1999 2000 2500",
    "LT05_1990 LE07_2001 LC08_2015": "1990 2001 2015",
    "1990/cover 2015/cover": "1990 2015",
    "c2023_1985 c2023_1990": "1985 1990",
    "z_2019-12-31 a_2020-03-01": "2019-12-31 2020-03-01",
    "s2_2020-03-01 s2_20200415": "2020-03-01 20200415",
    "z_2019 a_20200301": "2019 20200301",
    "nlcd_2001_20230630 nlcd_2021_20210604": "2001 2021",
    "lc_1985_20230101 lc_1990_20230101": "1985 1990",
    "LT05_226057_19900801_20200915 LC08_226057_20150801_20200908": "19900801 20150801",
    "S2B_20200301T140051 S2A_20200311T140049": "20200301 20200311",
    "m_2019-12 m_2020-01": "2019-12 2020-01",
    "2020_q4 2021_q1 2021_q2": "2020_q4 2021_q1 2021_q2",
    "11_2020 12_2020 01_2021": "11_2020 12_2020 01_2021",
    "2020_9 2020_10": "9 10",
    "cam_2020-03-01_9 cam_2020-03-01_10": "9 10",
    "25-12-2019 03-01-2020 02-02-2020": "25-12-2019 03-01-2020 02-02-2020",
    "12-25-2019 01-03-2020 02-02-2020": "12-25-2019 01-03-2020 02-02-2020",
    "01-01-2020 01-02-2020": "01-01-2020 01-02-2020",
    "25122019 03012020": "25122019 03012020",
    "lc_112019 lc_122019 lc_012020": "112019 122019 012020",
    "2020_jan 2020_feb 2020_March": "2020_jan 2020_feb 2020_March",
    "Dec2019 Jan2020": "Dec2019 Jan2020",
    "2020_marsh 2021_marsh": "2020 2021",
    "2019-9-1 2019-10-1": "2019-9-1 2019-10-1",
    "f_000099 f_000100": "000099 000100",
    "t0.25 t0.5 t1": "0.25 0.5 1",
    "s1_f9 s1_f10 s2_f1": "1_f9 1_f10 2_f1",
    "1_before 2_after": "1_before 2_after",
    "map_a map_B map_c": "a B c",
    "mapA mapB": "A B",
    "Frame_1 frame-2": "1 2",
}


@pytest.mark.parametrize(("names", "expected"), ORDERED.items())
def test_names_give_dates_and_their_order(names, expected):
    dates = dates_of(names.split()[::-1])
    assert [dates[at].name for at in order_of(dates)] == expected.split()


@pytest.mark.parametrize(
    "names",
    [
        "before after",
        "jan feb",
        "jun jul",
        "before_1 after_2",
        "03-04-2020 04-03-2020",
        "25-12-19 03-01-20",
        "lc_311219 lc_150120 lc_010220",
        "day-10 day-5 day0",
        "lc85 lc99 lc05",
        "cover_1990 cover_2000 cover_final",
        "cover cover1",
    ],
)
def test_an_unclear_order_is_refused(names):
    with pytest.raises(OrderError) as refusal:
        dates_of(names.split())
    assert refusal.value.date is None


@pytest.mark.parametrize(
    "names",
    [
        "c_2019 c_2020 c_2020_v2",
        "c_2019_v1 c_2020_v1 c_2020_v2",
        "c_2019 c_2020 c_2020_(1)",
        "L8_2015 L5_1990 L7_1990",
        "f0 f1 f01",
    ],
)
def test_two_names_of_one_date_are_refused(names):
    with pytest.raises(OrderError) as refusal:
        dates_of(names.split())
    assert sorted(refusal.value.positions) == [1, 2]
    assert refusal.value.date is not None


@pytest.mark.parametrize(
    ("descriptions", "expected"),
    [
        (("cover_2001", "cover_2000"), ["2000", "2001"]),
        (("", ""), ["band 1", "band 2"]),
        (("cover_2023", "cover_2023"), ["band 1", "band 2"]),
        (("cover_2023", ""), ["band 1", "band 2"]),
        (("lc_spring", "lc_autumn"), ["spring", "autumn"]),
        (("apr_2020", "mar_2020"), ["mar_2020", "apr_2020"]),
        (("lyr.2", "lyr.1"), ["lyr.2", "lyr.1"]),
    ],
)
def test_only_calendar_dates_reorder_bands(descriptions, expected):
    dates = band_dates(descriptions, 2)
    assert [dates[at].name for at in order_of(dates)] == expected


@pytest.mark.parametrize(
    ("names", "stem"),
    [
        ("lu_pie_1985 lu_pie_1999", "lu_pie"),
        ("1985_cover 1999_cover", "cover"),
        ("cam1_1 cam1_2", "cam1"),
        ("s2_2020-03-01 s2_2020-03-11", "s2"),
        ("cover cover", "cover"),
        ("1 2", ""),
    ],
)
def test_the_shared_stem(names, stem):
    assert shared_stem(names.split()) == stem
