"""The report, as a reader meets it in a browser and on paper. All images are simulated."""

import re
import shutil
import subprocess
from types import SimpleNamespace
from urllib.parse import unquote

import numpy as np
import pytest
import tifffile
from PIL import Image
from playwright.sync_api import expect
from scipy import ndimage

import aocones
from aocones.publish.report import contents, study_page

OPEN_ALL = "document.querySelectorAll('details').forEach((each) => (each.open = true))"


def row_of(page, name):
    return page.locator("#summary tbody", has=page.get_by_role("link", name=name, exact=True))


def cell(row, heading):
    return row.locator(f'td[data-label="{heading}"]')


def column(page, heading):
    return page.locator(f'#summary tbody:visible td[data-label="{heading}"]').all_inner_texts()


def facts(panel):
    return dict(zip(panel.locator("dt").all_inner_texts(), panel.locator("dd").all_inner_texts(), strict=True))


def plotted(chart, series=".series"):
    """The figures that its marks show, as read off its axis."""

    def heights(parts):
        boxes = parts.evaluate_all("(all) => all.map((each) => each.getBoundingClientRect().toJSON())")
        return [box["y"] + box["height"] / 2 for box in boxes]

    ticks = chart.locator("text.y")
    labels = [float(text.replace(",", "").replace("−", "-")) for text in ticks.all_text_contents()]
    line = np.polyfit(heights(ticks), labels, 1)
    return list(np.polyval(line, heights(chart.locator(f"{series} :is(circle, rect):not(.hollow)"))))


# Many images


def test_a_screen_holds_a_dozen_rows_with_long_names_and_none_is_in_a_scrolling_box(open_report, crops):
    page = open_report(crops)
    heights = page.locator("#summary tbody").evaluate_all("(rows) => rows.map((row) => row.offsetHeight)")
    assert max(heights[:40]) < 800 / 12
    for row in (page.locator("#summary tbody").nth(at) for at in (0, 40)):
        row.evaluate("(row) => scrollBy(0, row.getBoundingClientRect().top - 700)")
        expect(row).to_be_in_viewport()


def test_the_table_sorts_by_value_and_is_searched(open_report, crops):
    page = open_report(crops)
    counts = sorted(crops.summary.query("status in ('ok', 'loss_or_blur') and pair_role != 'duplicate'")["count"])
    for expected in (counts, counts[::-1]):
        page.locator("#summary").get_by_role("button", name="Cones").press("Enter")
        assert column(page, "Cones") == [*(f"{count:,.0f}" for count in expected), "", ""]
    page.get_by_label("Search this table").fill("prpf31 0050")
    assert column(page, "Subject") == ["JC_00008 OD"]
    expect(page.locator("#measurements output")).to_have_text("1 of 64 match")
    for words, matches in (("OS", 0), ("1.14e+03um JC_00002", 6), ("色素", 10), ("(", 0)):
        page.get_by_label("Search this table").fill(words)
        expect(page.locator("#summary tbody:visible")).to_have_count(matches)


def test_a_failed_file_comes_first_and_a_badge_leads_to_its_kind(open_report, crops):
    page = open_report(crops)
    expect(page.locator(".tile").first).to_have_text("1 file failed")
    expect(page.locator("#error li")).to_contain_text("broken.tif")
    expect(page.locator("#error li")).to_be_in_viewport()
    row_of(page, "half.tif").get_by_role("link", name="loss or blur").click()
    expect(page.locator("#loss_or_blur").get_by_role("link", name="half.tif")).to_be_in_viewport()


def test_a_row_leads_to_its_picture_even_in_an_eye_that_a_search_has_hidden(open_report, crops):
    page, name = open_report(crops), crops.summary.image[33]
    page.get_by_label("Find a subject").fill("X1")
    expect(page.locator(".eye:visible")).to_have_count(1)
    row_of(page, name).get_by_role("link").first.click()
    expect(page.locator(".panel", has_text=name).get_by_alt_text("Cones")).to_be_in_viewport()


def test_a_subject_is_picked_out_in_the_plot_and_a_point_leads_to_its_image(open_report, crops):
    page = open_report(crops)
    page.get_by_label("Pick out a subject").first.select_option("JC_00003")
    series = page.locator("#density-eccentricity .chart").first.locator("[data-subject]")
    opacities = series.evaluate_all(
        "(all) => all.map((each) => [each.dataset.subject, getComputedStyle(each).opacity])"
    )
    assert [subject for subject, opacity in opacities if float(opacity) > 0.5] == ["JC_00003"]
    series.last.locator("circle").last.click()
    expect(page.locator(".panel:target h4")).to_contain_text(crops.summary.image[23])


def test_points_lie_where_the_axis_says(open_report, crops):
    chart = open_report(crops).locator("#density-eccentricity .chart").first
    assert plotted(chart, '[data-subject^="JC"]') == pytest.approx(list(crops.summary.density_per_mm2[:60]), rel=0.01)


def test_the_header_and_the_methods_both_count_a_pair_as_one_place(open_report, crops):
    page = open_report(crops)
    expect(page.locator("header")).to_contain_text("64 images (1 pair)")
    expect(page.locator("#methods")).to_contain_text("in 64 adaptive-optics images (1 pair)")
    passed = sum((crops.summary.status == "ok") & (crops.summary.pair_role != "duplicate"))
    assert all(f"{passed} of 63 " in page.locator(part).inner_text() for part in ("header", "#methods"))


# Figures that are doubtful or missing


def test_loss_or_blur_shows_both_densities(open_report, crops):
    page, row = open_report(crops), crops.summary.set_index("image").loc["half.tif"]
    hidden, lost = f"{row.density_per_mm2:,.0f}", f"{row.density_if_lost_per_mm2:,.0f}"
    assert (row.status, row.density_if_lost_per_mm2 < 0.8 * row.density_per_mm2) == ("loss_or_blur", True)
    expect(cell(row_of(page, "half.tif"), "Density (/mm²)")).to_contain_text(f"{lost} to {hidden}")
    row_of(page, "half.tif").get_by_role("link").first.click()
    shown = facts(page.locator(".panel:target"))
    assert (shown["Density (/mm²)"].split()[0], shown["Density if lost"].split()[0]) == (hidden, lost)


def test_an_ungradable_image_has_no_count(open_report, crops, run, tmp_path):
    page = open_report(crops)
    expect(cell(row_of(page, "blink.tif"), "Cones")).to_be_empty()
    row_of(page, "blink.tif").get_by_role("link").first.click()
    assert facts(page.locator(".panel:target"))["Cones"].startswith("no count")
    said = run("count", crops.folder.parent / "blink.tif", "-o", tmp_path).out
    assert ("blink.tif: ungradable" in said, "0 cones" in said) == (True, False)


@pytest.mark.parametrize(
    ("study", "columns", "reason"),
    [
        (aocones.count_study, {"eccentricity": 1.5, "um_per_px": 0.5}, "eccentricity '1.5' has no unit"),
        (aocones.map_study, {"fovea_x": 90, "fovea_y": 70, "um_per_px": 0.5}, "windows need the eye"),
        (aocones.count_study, {"eccentricity": "1 mm"}, "scale"),
    ],
)
def test_a_plot_or_column_that_is_missing_has_its_reason(open_report, scene, tmp_path, study, columns, reason):
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels)
    (tmp_path / "study.csv").write_text(f"image,{','.join(columns)}\na.tif,{','.join(map(str, columns.values()))}")
    page = open_report(study(tmp_path / "study.csv", tmp_path / "out"))
    assert (page.locator(".plot").count(), column(page, "% of norm")) == (0, [])
    expect(page.locator("#missing")).to_contain_text(reason)
    expect(page.locator("#measurements > p", has_text="No image is plotted")).to_contain_text(reason)


# Montages


def test_each_profile_shows_its_group_and_its_meridian(open_report, montages):
    plot = open_report(montages).locator("#density-eccentricity .plot")
    looks = "(all) => all.map((each) => [getComputedStyle(each).stroke, getComputedStyle(each).strokeDasharray])"
    lines = plot.locator(".chart").first.locator("[data-subject] .trace").evaluate_all(looks)
    key = {
        each.inner_text(): each.locator("svg > *").evaluate_all(looks)[0] for each in plot.locator(".key > span").all()
    }
    meridians = "nasal", "temporal", "superior", "inferior"
    assert lines == [[key[group][0], key[meridian][1]] for group in ("control", "patient") for meridian in meridians]
    assert len(set(map(tuple, lines))) == 8


def test_each_montage_has_its_own_plot_and_tables_with_a_note_on_a_moved_window(open_report, montages):
    page = open_report(montages)
    for name in ("control.tif", "patient.tif"):
        panel, rows = page.locator(".panel", has_text=name), montages.summary.query("image == @name")[1:]
        expect(panel.locator(".plot .key")).to_contain_text("nasal temporal superior inferior Foveal centre")
        assert cell(panel, "Window").all_inner_texts() == list(rows.region)
        assert cell(panel, "Cones").all_inner_texts() == [f"{count:.0f}" for count in rows["count"]]
        assert cell(panel, "Meridian").all_inner_texts() == ["nasal", "temporal", "superior", "inferior"]
    expect(panel.locator("tbody", has_text="temporal 0.08 mm")).to_contain_text(re.compile(r"moved \d+ µm off padding"))
    assert "not given" not in page.content()


def test_a_map_labels_its_windows_and_stars_one_that_moved(montages):
    for name, moved in (("control", 0), ("patient", 1)):
        words = re.findall(r">([^<]*)</text>", (montages.folder / f"maps/{name}-density.svg").read_text("utf-8"))
        assert [words.count(label) for label in ("0 mm", "0.08 mm", "0.08 mm*")] == [1, 4 - moved, moved]


@pytest.mark.parametrize("study", ["crops", "montages", "losses", "trial"])
def test_every_link_leads_somewhere(open_report, request, study):
    results = request.getfixturevalue(study)
    page = open_report(results)
    links = set(page.locator("a[href]").evaluate_all("(all) => all.map((each) => each.getAttribute('href'))"))
    anchors = page.locator("[id]").evaluate_all("(all) => all.map((each) => '#' + each.id)")
    assert len(set(anchors)) == len(anchors)
    assert [link for link in links - set(anchors) if not (results.folder / unquote(link)).is_file()] == []
    made = {
        path.relative_to(results.folder).as_posix()
        for name in ("maps", "z-maps", "figures")
        for path in results.folder.glob(f"{name}/*")
    }
    assert made <= links
    assert study != "montages" or {"maps/patient-density.tif", "maps/patient-spacing.svg"} <= made


# Visits


def test_a_study_of_losses_is_headed_by_them_and_shows_every_map(open_report, losses):
    assert (list(losses.changes.verdict), list(losses.summary.status)) == (["loss"] * 44, ["ok"] * 88)
    page = open_report(losses)
    expect(page.locator(".concern h3").first).to_have_text("44 comparisons with cone loss")
    expect(page.locator(".concern h3").first).to_be_in_viewport()
    assert "88 ok" not in page.locator("body").inner_text()
    expect(page.get_by_alt_text("Change, on the later image")).to_have_count(44)
    assert "have their change maps" not in page.content()
    assert page.locator(".eye h3").all_inner_texts() == [f"P{eye} OS" for eye in range(1, 45)]


def test_a_folded_table_is_searched_whole_and_unfolds(open_report, losses):
    page = open_report(losses)
    rows = page.locator("#changes tbody:visible")
    expect(rows).to_have_count(12)
    page.locator('[data-searches="changes"]').fill("P44_")
    expect(rows).to_have_count(1)
    page.locator('[data-searches="changes"]').fill("")
    page.get_by_role("button", name="Show all 44 rows").click()
    expect(rows).to_have_count(44)


def test_pictures_that_have_no_room_are_counted_and_linked(open_report, losses, monkeypatch, tmp_path):
    monkeypatch.setattr(study_page, "PICTURE_MEGABYTES", 0.4)
    monkeypatch.setattr(contents, "MOST_PANELS", 30)
    (tmp_path / "report.html").write_bytes(
        study_page.render_report(losses.folder, losses.study, contents.Contents(losses.study), [])
    )
    page = open_report(SimpleNamespace(folder=tmp_path))
    shown = page.get_by_alt_text("Change, on the later image").count()
    assert 0 < shown < 30
    expect(page.locator("#left-out")).to_contain_text(f"{shown} of 44 comparisons have their change maps")
    assert set(re.findall(r'href="(changes/[^"]*-map.png)"', page.content())) == set(losses.changes.map_file)


def test_the_flicker_names_its_visit_and_is_held_and_enlarged_by_keyboard(open_report, losses):
    page = open_report(losses)
    page.clock.install()
    page.clock.pause_at(4e9)
    page.locator("#loss li a").first.click()
    label = page.locator(".flicker .label:visible")
    expect(label).to_have_text("Before: 2023-01-10")
    page.locator(".panel:target h4 a").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(label).to_have_text("After: 2024-01-10")

    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    for visit in ("Before", "After", "Before"):
        page.clock.run_for(500)
        expect(label).to_contain_text(visit)
    page.keyboard.press("Space")
    page.clock.run_for(500)
    expect(label).to_contain_text("Before")

    picture = page.locator(".flicker img:visible")
    small = picture.bounding_box()["width"]
    page.locator(".panel:target .flicker").get_by_role("button", name="Enlarge").press("Enter")
    assert picture.bounding_box()["width"] > 1.25 * small
    page.locator("dialog").get_by_role("radio", name="After").press("Space")
    expect(label).to_contain_text("After")
    page.keyboard.press("Escape")
    expect(page.locator(".panel:target .flicker .enlarge")).to_be_focused()


@pytest.mark.parametrize("width", [390, 1280])
def test_scale_bars_are_as_long_as_they_say(open_report, losses, width):
    page = open_report(losses, width)
    page.locator("#loss li a").first.click()
    frames = page.locator(".frame:visible:has(.scale-bar)").all()
    assert len(frames) >= 4
    for frame in frames:
        bar, picture = frame.locator(".scale-bar"), frame.locator("img")
        length_um = 200 * 0.5 * bar.bounding_box()["width"] / picture.bounding_box()["width"]
        assert (bar.inner_text(), length_um) == ("20 µm", pytest.approx(20, rel=0.01))


def test_with_no_script_both_visits_and_every_row_show(open_report, losses):
    page = open_report(losses, java_script_enabled=False)
    expect(page.locator("#changes tbody:visible")).to_have_count(44)
    page.locator(".eye summary").first.click()
    expect(page.locator(".flicker .label:visible")).to_have_text(["Before: 2023-01-10", "After: 2024-01-10"])


# An eye over time, and the groups


def test_a_growing_lesion_heads_the_report_and_leads_to_its_course(open_report, trial):
    page, lesions = open_report(trial), trial.lesions.query("subject == 'P4'")
    expect(page.locator("#lesions h3")).to_have_text("5 new or growing lesions")
    expect(page.locator("#lesions h3")).to_be_in_viewport()
    page.locator("#lesions summary").click()
    page.get_by_role("link", name="P4 OD, lesion 1").click()
    panel, last = page.locator(".panel:target"), lesions.iloc[-1]
    expect(cell(panel, "Last area")).to_contain_text(f"{last.area_mm2:.5f}")
    expect(cell(panel, "Growth (mm² a year)")).to_contain_text(f"{last.growth_mm2_per_year:+.5f}")
    assert plotted(panel.locator(".chart", has_text="Lesion area")) == pytest.approx(list(lesions.area_mm2), abs=2e-5)
    whole = trial.regions.query("subject == 'P4' and region == 'whole'")
    assert plotted(panel.locator(".chart", has_text="Cones/mm²")) == pytest.approx(
        list(whole.density_per_mm2), rel=0.01
    )
    expect(panel.get_by_alt_text("Change a year")).to_be_visible()
    expect(page.locator("#methods")).to_contain_text("A lesion was")


def test_a_healthy_eye_has_no_badge_and_no_lesion(open_report, trial):
    eye = open_report(trial).locator(".eye", has_text="C0 OD")
    eye.locator("summary").click()
    expect(eye.locator("summary .badge")).to_have_count(0)
    assert facts(eye.locator(".panel").first)["Lesions"] == "none found"


def test_the_groups_rates_are_those_of_the_cohorts_table(open_report, trial):
    page, rates = open_report(trial), trial.cohort.query("measure == 'rate_percent_per_year'")
    topic = page.locator("#group-rates")
    assert cell(topic, "Group").all_inner_texts() == ["control", "patient", "patient minus control"]
    shown = [text.replace("−", "-").split(" to ") for text in cell(topic, "95% interval").all_inner_texts()]
    assert [[float(each[0]), float(each[-1])] for each in shown] == pytest.approx(
        rates[["low", "high"]].values, abs=0.006
    )
    assert plotted(topic.locator(".chart")) == pytest.approx(list(rates.estimate[:2]), abs=0.1)
    expect(page.locator("#methods")).to_contain_text("random slopes")
    page.locator("#eye-changes").get_by_label("Pick out a subject").select_option("P1")
    assert page.locator(".picked").evaluate_all("(all) => all.map((each) => each.dataset.subject)") == ["P1"] * 3


def test_a_group_that_is_too_small_is_withheld_with_its_reason(open_report, crops, montages):
    row = open_report(crops).locator("#group-densities tbody", has_text="網膜色素変性症").first
    expect(row).to_contain_text(re.compile(r"withheld.*needs \d subjects", re.DOTALL))
    page = open_report(montages)
    expect(page.locator("#group-densities")).to_contain_text(re.compile(r"Withheld: .*needs \d subjects"))
    assert facts(page.locator(".panel").last)["Below the controls' range"].startswith("withheld")


# Narrow screens, and paper

TEXT_BOXES = """() => {
  const walker = document.createTreeWalker(document.querySelector("body"), NodeFilter.SHOW_TEXT), boxes = [];
  for (let text; (text = walker.nextNode()); ) {
    const range = document.createRange(), parent = text.parentElement;
    range.selectNode(text);
    const { left, right, width } = range.getBoundingClientRect();
    const zoom = parent.getScreenCTM?.()?.a ?? 1;
    const size = zoom * parseFloat(getComputedStyle(parent).fontSize);
    if (width && text.data.trim()) boxes.push([text.data, left, right, size]);
  }
  return boxes;
}"""


@pytest.mark.parametrize(
    ("study", "width"), [("crops", 390), ("montages", 390), ("trial", 390), ("crops", 1100), ("trial", 1100)]
)
def test_all_text_is_on_a_narrow_screen_and_legible(open_report, request, study, width):
    page = open_report(request.getfixturevalue(study), width)
    page.evaluate(OPEN_ALL)
    boxes = page.evaluate(TEXT_BOXES)
    assert len(boxes) > 300
    assert [box for box in boxes if box[1] < 0 or box[2] > width or box[3] < 12] == []
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.fixture
def print_a4(tmp_path):
    """As a browser prints by default, without backgrounds. Gives each page's words, with their boxes in points."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext and pdftoppm, from Poppler")

    def print_page(page):
        page.pdf(path=tmp_path / "report.pdf", format="A4", print_background=False)
        text = subprocess.check_output(["pdftotext", "-bbox", tmp_path / "report.pdf", "-"], encoding="utf-8")
        word = re.compile(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<')
        return [
            [(each[4], *map(float, each[:4])) for each in word.findall(sheet)] for sheet in text.split("<page ")[1:]
        ]

    return print_page


def test_a_scrolled_table_prints_whole_on_a4_with_its_headings_on_every_page(open_report, crops, print_a4):
    page = open_report(crops)
    page.locator("#summary tbody").nth(30).scroll_into_view_if_needed()
    sheets = print_a4(page)
    start = next(at for at, sheet in enumerate(sheets) if "All measurements" in " ".join(word[0] for word in sheet))
    table = [sheet for sheet in sheets[start:] if any(word[0].startswith("2024-03") for word in sheet)]
    assert len(table) > 1
    assert all({"Subject", "Gradable"} <= {word[0] for word in sheet} for sheet in table)
    printed = [word[0] for sheet in table for word in sheet]
    assert {f"{density:,.0f}" for density in crops.summary.density_per_mm2[:60]} <= set(printed)
    assert printed.count("100%") >= 60
    for sheet in sheets:
        left, top, right, bottom = np.array([word[1:] for word in sheet]).T
        across, down = (
            np.minimum.outer(end, end) - np.maximum.outer(begin, begin) for begin, end in ((left, right), (top, bottom))
        )
        assert not np.triu((across > 1.5) & (down > 3), 1).any()
        assert right.max() < 595 - 33

    # A browser shrinks a page whose table is too wide, and so hides the fault.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": round(186 / 25.4 * 96), "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_closed_eye_prints_with_both_visits_its_pictures_and_its_colour_keys(open_report, losses, print_a4, tmp_path):
    page = open_report(losses)
    page.get_by_label("Find a subject").fill("P44")
    sheets = [" ".join(word[0] for word in sheet) for sheet in print_a4(page)]
    (number,) = (str(at) for at, words in enumerate(sheets, 1) if "Before: 2023-01-10" in words)
    assert "After: 2024-01-10" in sheets[int(number) - 1]
    expect(page.locator(".eye[open]")).to_have_count(0)

    pdf = tmp_path / "report.pdf"
    pictures = subprocess.check_output(["pdfimages", "-list", pdf], text=True)
    assert pictures.count(" image ") >= 5
    (number,) = (str(at) for at, words in enumerate(sheets, 1) if "seen only before" in words)
    subprocess.run(["pdftoppm", "-f", number, "-l", number, "-singlefile", pdf, tmp_path / "sheet"], check=True)
    with Image.open(tmp_path / "sheet.ppm") as sheet:
        pixels = np.asarray(sheet)
    for colour in ("ff5e00", "3cbeff", "ffeb00", "c800e6"):
        assert ndimage.binary_erosion((pixels == list(bytes.fromhex(colour))).all(axis=2), iterations=5).any(), colour
