import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smallfolk import resume, run
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import ArgumentError, ModelError, SmallfolkError
from smallfolk.testing import Odds, ScriptedModel
from smallfolk.workflows.digest import digest
from tests.web.server import running

ARTICLES = {
    "Harbour bridge reopens": "The harbour bridge reopened on Monday after 14 months of repairs. "
    "Engineers replaced all 96 steel cables. The work cost the city 40 million euros.",
    "Postgres gets faster joins": "The new release of the Postgres database runs large joins twice as fast. "
    "Its developers rewrote the query planner over two years. Older versions get fixes until 2031.",
    "Crypto exchange collapses": "The crypto exchange Zenbit stopped all withdrawals on Friday. "
    "About 30,000 customers cannot reach their money. The founder has left the country.",
}
TITLES = list(ARTICLES)


@pytest.fixture
def site():
    with running() as served:
        yield served


def article(site, title):
    return site.serve(f"/{title.split()[0]}", f"<title>{title}</title><p>{ARTICLES[title]}</p>")


def hacker_news(site, *items):
    """Serve these items with ids from 1. A title stands for a story that links to its article."""
    site.serve_json("/v0/topstories.json", list(range(1, len(items) + 1)))
    for number, item in enumerate(items, 1):
        if isinstance(item, str):
            item = {"title": item, "url": article(site, item), "score": 100 - number, "descendants": number}
        site.serve_json(f"/v0/item/{number}.json", item and {"id": number, **item})
    return {"hn_api": f"{site.url}/v0/", "allow_private_hosts": True}


def stories(arguments, script=None, **more):
    return run(digest, arguments | more, model=ScriptedModel(script)).result.stories


def curator(request):
    """A script that reads interests and headlines rightly."""
    replies = {
        "databases, no football": {"wanted": ["databases"], "unwanted": ["football"]},
        "I love databases": {"wanted": ["databases"], "unwanted": []},
        "skip databases": {"wanted": [], "unwanted": ["databases"]},
        "databases?\nHeadline: Postgres": "Yes",
        "football?\nHeadline: Rovers": "Yes",
        "Headline": "No",
    }
    if request.agent == "Curator":
        return next(reply for cue, reply in replies.items() if cue in request.messages[-1].content)
    return None


def summarising(draft):
    """A script that writes this summary. Asked about a sentence, it doubts only the mayor's."""

    def script(request):
        if request.options:
            is_true = "mayor" not in request.text
            replies = ("Yes" if is_true else "No", "unknown", "fact")
            return next(one for one in request.options if one.strip() in replies)
        return None if request.grammar else draft

    return script


def by_id(found):
    return sorted(found, key=lambda story: story.id)


def test_links_points_and_comments_come_from_the_data(site):
    first, _ = by_id(stories(hacker_news(site, *TITLES), stories=2))
    assert (first.title, first.url, first.points, first.comments) == (TITLES[0], f"{site.url}/Harbour", 99, 1)
    assert "/Crypto" not in site.paths


@settings(max_examples=8)
@given(st.integers(1, 9), st.integers(0, 99))
def test_every_story_is_ranked_exactly_once_even_with_equal_titles(site, count, seed):
    posts = [
        {"title": f"Ask HN: question {n % 4}", "text": "Which laptop lasts longest?"} for n in range(count)
    ]
    ranked = run(digest, hacker_news(site, *posts) | {"stories": 9}, model=ScriptedModel(), seed=seed).result
    assert sorted(story.id for story in ranked.stories) == list(range(1, count + 1))


def test_without_preferences_the_source_sets_the_order(site):
    assert [story.id for story in stories(hacker_news(site, *TITLES))] == [1, 2, 3]


def test_a_model_that_is_always_right_is_not_spoiled(site):
    summary = "The harbour bridge has reopened after 14 months. All 96 of its steel cables were replaced."
    (story,) = stories(hacker_news(site, TITLES[0]), summarising(summary))
    assert story.summary == story.said() == summary
    assert story.claims[1].quote == "Engineers replaced all 96 steel cables."


def test_interests_filter_and_rank_before_the_list_is_cut(site):
    match = {"title": "Rovers win the cup", "url": site.serve("/cup", "<p>Rovers won the final.</p>")}
    arguments = hacker_news(site, match, *TITLES) | {"stories": 2, "interests": "databases, no football"}
    result = run(digest, arguments, model=ScriptedModel(curator)).result
    assert [(story.id, story.why) for story in result.stories] == [(3, "moved up: databases"), (2, None)]
    assert "Stories left out: 1 on football." in result.to_markdown()
    assert not {"/cup", "/Crypto"} & set(site.paths)


def test_a_hesitant_yes_leaves_no_story_out(site):
    script = [{"wanted": [], "unwanted": ["football"]}, Odds({"Yes": 0.6, "No": 0.4}), *[None] * 20]
    assert len(stories(hacker_news(site, TITLES[0]), script, interests="no football")) == 1


def test_a_topic_that_the_model_invents_is_ignored_in_the_open(site):
    events, model = [], ScriptedModel([{"wanted": [], "unwanted": ["bridges"]}, *[None] * 20])
    arguments = hacker_news(site, TITLES[0]) | {"interests": "databases"}
    assert len(run(digest, arguments, model=model, listener=events.append).result.stories) == 1
    assert any('"bridges" is ignored' in event.text for event in events)


def test_null_dead_and_repeated_items_are_skipped_and_the_next_taken(site):
    items = None, {"dead": True, "title": "x"}, {"deleted": True}, {}, TITLES[0], TITLES[0], *TITLES[1:]
    assert [story.id for story in by_id(stories(hacker_news(site, *items), stories=2))] == [5, 7]


@pytest.mark.parametrize(
    "invented", ["The mayor called it a miracle.", "Engineers replaced all 200 steel cables."]
)
def test_an_invented_claim_never_reaches_the_summary(site, invented):
    true = "The repairs cost the city 40 million euros."
    (story,) = stories(hacker_news(site, TITLES[0]), summarising(f"{true} {invented}"))
    assert story.said() == true
    (story,) = stories(hacker_news(site, TITLES[0]), summarising(f"{invented} {true}"))
    assert story.said() == f"“The harbour bridge reopened on Monday after 14 months of repairs.” {true}"


def test_an_unread_article_has_its_reason_and_no_summary_and_comes_last(site):
    items = [
        {"title": "Locked", "url": site.serve("/locked", status=403)},
        {"title": "Photo", "url": site.serve("/photo", b"x", "image/png")},
        {"title": "Hiring", "url": "", "type": "job"},
        {"title": "Ask HN: It&#x27;s <dialog>?", "text": "I can&#x27;t close my modal window.<p>Any ideas?"},
    ]
    model = ScriptedModel()
    found = run(digest, hacker_news(site, *items), model=model).result.stories
    locked, photo, job, ask = by_id(found)
    assert [story.summary for story in (locked, photo, job)] == [None] * 3
    assert "403" in locked.unread_reason
    assert "image" in photo.unread_reason
    assert "no link and no text" in job.unread_reason
    assert (ask.title, ask.url) == ("Ask HN: It's <dialog>?", "https://news.ycombinator.com/item?id=4")
    assert ask.summary.startswith("I can't close my modal window.")
    assert found[0] == ask
    assert not model.requests


def test_the_typed_api_may_be_private_but_the_links_in_it_may_not(site):
    (story,) = stories(hacker_news(site, TITLES[0]), allow_private_hosts=False)
    assert "allow private hosts" in story.unread_reason
    assert "/Harbour" not in site.paths


@pytest.mark.parametrize(("limit", "window", "is_noticed"), [(300, 4096, False), (50_000, 600, True)])
def test_a_long_article_is_cut_at_a_sentence_and_the_reader_is_told(site, limit, window, is_noticed):
    post = {"title": "Tides", "text": "The tide rose over the harbour wall again. " * 200}
    model, events = ScriptedModel(window=window), []
    arguments = hacker_news(site, post) | {"max_article_chars": limit}
    (story,) = run(digest, arguments, model=model, listener=events.append).result.stories
    read = model.requests[0].messages[-1].content.split("\n\n")[0]
    assert len(read) <= min(limit + 20, 2000)
    assert read.endswith("again.")
    assert "summary of the first" in story.note
    assert any("fit the model's window" in event.text for event in events) == is_noticed


def test_new_skips_what_a_finished_digest_showed_and_resume_fetches_nothing_again(site):
    arguments, events = hacker_news(site, *TITLES) | {"stories": 2, "new": True}, []
    failing = ScriptedModel(lambda request: ModelError("off"), latency=0.1)
    with pytest.raises(ModelError):
        run(digest, arguments, model=failing, listener=events.append)
    site.requests.clear()
    resumed = resume(events[0].data["run_id"], model=ScriptedModel()).result
    assert [story.id for story in by_id(resumed.stories)] == [1, 2]
    assert not any(path.startswith("/v0") for path in site.paths)
    assert [story.id for story in stories(arguments)] == [3]
    assert "no new stories" in run(digest, arguments, model=ScriptedModel()).result.to_markdown()
    assert len(stories(arguments, new=False)) == 2


def test_stated_preferences_and_ratings_move_stories_and_the_last_word_stands(site, cli):
    arguments = hacker_news(site, *TITLES)
    stories(arguments)
    assert cli("memory", "rate", "last", "down", "--story", 1).returncode == 0
    assert cli("memory", "add", "I love databases").returncode == 0
    found = stories(arguments, curator)
    assert [story.id for story in found] == [2, 3, 1]
    assert "you disliked" in found[-1].why
    assert [story.id for story in stories(arguments, curator, interests="skip databases")] == [3, 1]


@pytest.mark.parametrize(
    ("written", "encoding"),
    [
        ("AT&T buys an R&D lab", "utf-8"),
        ("AT&amp;T buys an R&#38;D lab", "utf-8"),
        ("<![CDATA[AT&T buys an R&D lab]]>", "utf-8"),
        ("AT&amp;T buys an R&amp;D lab", "utf-16"),
    ],
)
def test_an_ampersand_in_a_feed_stays_as_it_is(site, written, encoding):
    link = f"{site.url}/a?x=1&copy=2"
    written_link = link.replace("&", "&amp;") if "&amp;" in written else link
    item = f"<item><title>{written}</title><link>{written_link}</link></item>"
    feed = f'<?xml version="1.0" encoding="{encoding}"?><rss version="2.0"><channel>{item}</channel></rss>'
    (story,) = stories({"feed": [site.serve("/rss", feed.encode(encoding), "text/xml")]})
    assert (story.title, story.url) == ("AT&T buys an R&D lab", link)


def test_feeds_take_turns_and_a_broken_one_is_named(site):
    dated = zip(TITLES[:2], ("Mon, 01 Jun 2026", "Tue, 02 Jun 2026"), strict=True)
    items = "".join(
        f"<item><title>{title}</title><link>{article(site, title)}</link>"
        f"<pubDate>{day} 08:00 GMT</pubDate></item>"
        for title, day in dated
    )
    rss = site.serve("/rss", f'<rss version="2.0"><channel>{items}</channel></rss>', "text/xml")
    atom = f"""<?xml version="1.0" encoding="ISO-8859-1"?><feed xmlns="http://www.w3.org/2005/Atom">
        <entry><id>tag:a,1</id><title>Café &amp; co</title>
            <content>Zoë opened a café by the pier.</content></entry>
        <entry><id>tag:a,2</id><title>Again</title><link href="/Postgres"/></entry>
        <entry><id>tag:a,3</id><title>Full</title><link href="/gone"/>
            <content>{ARTICLES[TITLES[2]] * 3}</content></entry>
        </feed>"""
    feeds = [
        rss,
        site.serve("/atom", atom.encode("latin-1"), "application/atom+xml"),
        article(site, TITLES[2]),
    ]
    arguments = {"feed": feeds, "allow_private_hosts": True}
    result = run(digest, arguments | {"stories": 2}, model=ScriptedModel()).result
    assert {story.title for story in result.stories} == {TITLES[1], "Café & co"}
    assert "not an RSS or Atom feed" in result.to_markdown()
    full, _ = sorted(stories(arguments, new=True), key=lambda story: story.title)
    assert "Zenbit" in full.summary
    assert "the feed's text" in full.note


@pytest.mark.parametrize("answer", ["<html>", "null", '{"error": "denied"}'])
def test_a_source_that_gives_no_list_is_an_error(site, answer):
    site.serve("/v0/topstories.json", answer)
    with pytest.raises(SmallfolkError, match=r"Cannot read .*topstories\.json"):
        stories({"hn_api": f"{site.url}/v0"})


@pytest.mark.parametrize("arguments", [{"feed": ["the news"]}, {"hn_api": "ftp://example.org"}])
def test_words_in_place_of_an_address_are_refused_at_their_field(arguments):
    with pytest.raises(ArgumentError, match="not a web address"):
        stories(arguments)


def test_the_feed_flag_repeats_and_the_error_names_each_feed(site, cli, monkeypatch):
    monkeypatch.setattr(ModelPool, "get", lambda *_: asyncio.sleep(0, ScriptedModel()))
    done = cli("digest", "--feed", f"{site.url}/a", "--feed", f"{site.url}/b")
    assert (done.returncode, done.stderr.count("404 Not Found")) == (1, 2)


def test_text_from_the_web_stays_text(site):
    from markdown_it import MarkdownIt

    title = "<script>x</script> [a](http://b) *c*"
    items = (
        {"title": title, "url": "javascript:alert(1)"},
        {"title": "b", "url": site.url + '/a) "><img src=x>'},
    )
    result = run(digest, hacker_news(site, *items), model=ScriptedModel()).result
    for page in (result.to_html(), MarkdownIt().render(result.to_markdown())):
        assert "&lt;script&gt;x&lt;/script&gt; [a](http://b) *c*" in page
        assert "javascript:" not in page
        assert "<img" not in page


@pytest.mark.real
def test_a_real_model_gives_checked_summaries(site, cli):
    api = hacker_news(site, *TITLES[:2])["hn_api"]
    done = cli(
        "digest",
        "--hn-api",
        api,
        "--allow-private-hosts",
        "--interests",
        "databases",
        "--model",
        "smol",
        "--json",
    )
    result = json.loads(done.stdout)["result"]
    assert len(result["stories"]) + len(result["left_out"]) == 2
    for story in result["stories"]:
        quotes = [quote for claim in story["claims"] for quote in claim["quote"].split(" … ")]
        assert quotes and all(quote in ARTICLES[story["title"]] for quote in quotes)
