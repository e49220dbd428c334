"""What a run of generated shops has shown."""

from collections import Counter

from tests.fetcher.recipes.generated.checking import Verdict
from tests.fetcher.recipes.generated.trial import NEW_PRICE, NO_CHANGE

# Some designs can only be rendered, and some checks are audits.
MIN_SHORTCUT_SHARE = 0.7
# A reading that even a render gets wrong says nothing about shortcuts, so there must be few.
MAX_UNJUDGED_SHARE = 0.05


class Outcome:
    def __init__(self, trials):
        self.records = [record for trial in trials for record in trial.records]
        self.verdicts = Counter(record.check.verdict for record in self.records)

    def having(self, verdict):
        return [record for record in self.records if record.check.verdict is verdict]

    def vias(self, step, *, quick):
        return Counter(record.check.via for record in self.records if (record.step, record.quick) == (step, quick))

    def faults(self):
        """Each wrong reading, and each reason why a run with none would prove nothing."""
        yield from map(str, self.having(Verdict.WRONG))
        unjudged = self.having(Verdict.MISREAD) + self.having(Verdict.FAILED)
        if len(unjudged) > MAX_UNJUDGED_SHARE * len(self.records):
            yield f"{len(unjudged)} checks failed or were misread, such as {unjudged[0]}"

    def unused_shortcuts(self):
        for quick, name in ((True, "quick"), (False, "late")):
            vias = self.vias(NO_CHANGE, quick=quick)
            if not vias["http"] or not vias["replay"] or vias["browser"] > (1 - MIN_SHORTCUT_SHARE) * vias.total():
                yield f"too few {name} revisits of unchanged pages took each shortcut: {dict(vias)}"
        if not self.vias(NEW_PRICE, quick=True)["replay"]:
            yield "no new price was read by a replay"
