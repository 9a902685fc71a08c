"""Counts of calls, and what the Statistics tab and the manager's report both make of them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta

from engine.schema.languages import language_name
from engine.schema.record import ReviewState
from engine.schema.voices import ANSWERS, AgeGroup, Arousal, Label
from engine.schema.wording import AGE_GROUPS, AROUSALS, counted, desk_words, share_words

Bars = list[tuple[str, Counter[Label]]]

_MOST_BARS = 92
_PERIODS: tuple[tuple[str, int, str, Callable[[date], date]], ...] = (
    ("day", 1, "%d %b", lambda day: day),
    ("week", 7, "%d %b %Y", lambda day: day - timedelta(day.weekday())),
    ("month", 31, "%b %Y", lambda day: day.replace(day=1)),
    ("year", 366, "%Y", lambda day: day.replace(month=1, day=1)),
)


@dataclass(frozen=True)
class Statistics:
    """Of the calls that a query finds, by the answers that stand: a person's before the model's. Times are local."""

    by_day: dict[date, Counter[Label]] = field(default_factory=lambda: defaultdict(Counter))
    by_hour: dict[int, Counter[Label]] = field(default_factory=lambda: defaultdict(Counter))
    """Without recordings of which only the day is known."""
    by_desk: dict[str, Counter[ReviewState]] = field(default_factory=lambda: defaultdict(Counter))
    answers: Counter[tuple[Label, Label]] = field(default_factory=Counter)
    """By the model's label, then people's."""
    profiles: Counter[str | None] = field(default_factory=Counter)
    """By age group and by arousal."""
    languages: Counter[str | None] = field(default_factory=Counter)
    corrected_profiles: Counter[bool] = field(default_factory=Counter)

    @property
    def labels(self) -> Counter[Label]:
        return sum(self.by_day.values(), Counter[Label]())

    @property
    def states(self) -> Counter[ReviewState]:
        return sum(self.by_desk.values(), Counter[ReviewState]())

    def figures(self) -> dict[str, tuple[str, str]]:
        """By its name, each headline figure and a few words on it."""
        labels, corrected = self.labels, self.states[ReviewState.CORRECTED]
        calls, reviewed = labels.total(), corrected + self.states[ReviewState.CONFIRMED]
        return {
            "Calls": (f"{calls:,}", "that match the filters"),
            "Woman, man or child": (
                share_words(sum(labels[each] for each in ANSWERS), calls),
                "the rest uncertain or silent",
            ),
            "Reviewed": (share_words(reviewed, calls), counted(reviewed)),
            "Model corrected": (share_words(corrected, reviewed), f"{corrected:,} of {reviewed:,} reviewed"),
        }

    def profile_counts(self, most_languages: int) -> list[tuple[str, int]]:
        """The labels that are worth knowing, and the commonest languages."""
        named = [(language_name(code), calls) for code, calls in self.languages.most_common() if code]
        if len(named) > most_languages:
            named[most_languages - 1 :] = [("Other languages", sum(calls for _, calls in named[most_languages - 1 :]))]
        older, raised = AgeGroup.OLDER, Arousal.RAISED
        return [(AGE_GROUPS[older], self.profiles[older]), (AROUSALS[raised], self.profiles[raised]), *named]

    def desks(self, most: int) -> list[tuple[str, Counter[ReviewState]]]:
        """The busiest first."""
        desks = sorted(
            ((desk_words(desk), states) for desk, states in self.by_desk.items()), key=lambda d: -d[1].total()
        )
        if len(desks) > most:
            desks[most - 1 :] = [("Others", sum((states for _, states in desks[most - 1 :]), Counter[ReviewState]()))]
        return desks

    def hours(self) -> Bars:
        return [(f"{hour:02}:00", self.by_hour.get(hour, Counter())) for hour in range(24)]

    def over_time(self) -> tuple[str, Bars]:
        """The finest period that suits the bulk of the calls, and its bars. A few strays share one at either end."""
        days, calls = sorted(self.by_day) or [date.today()], self.labels.total()
        strays = max(calls // 20, min(5, (calls - 1) // 2))
        for period, step, pattern, start_of in _PERIODS:  # noqa: B007
            inside, first, last = self._busiest(days, step * _MOST_BARS)
            if calls - inside <= strays:
                break
        bars, start = dict[str | date, Counter[Label]](), start_of(min(first, last - timedelta(6)))
        if days[0] < start:
            bars["Earlier"] = Counter()
        while start <= last:
            bars[start], start = Counter(), start_of(start + timedelta(step))
        for day, labels in self.by_day.items():
            key = start_of(day) if start_of(day) in bars else "Earlier" if day < first else "Later"
            bars.setdefault(key, Counter()).update(labels)
        return period, [(key if isinstance(key, str) else key.strftime(pattern), bar) for key, bar in bars.items()]

    def _busiest(self, days: list[date], length_days: int) -> tuple[int, date, date]:
        """The most calls in any stretch of that length, with their first and last day."""
        best, inside, first = (0, days[0], days[0]), 0, 0
        for day in days:
            inside += self.by_day.get(day, Counter()).total()
            while (day - days[first]).days >= length_days:
                inside, first = inside - self.by_day[days[first]].total(), first + 1
            best = max(best, (inside, days[first], day))
        return best
