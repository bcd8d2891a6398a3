import pytest
import sidewire


class Pair:
    """Two workers of this process: `a` reaches `b` through `to_b`."""

    def __init__(self, **options):
        self.a = sidewire.Worker(**options)
        self.b = sidewire.Worker(link=options.get("link"))
        with self.b.listen("127.0.0.1") as listener:
            accepted = listener.accept()
            accepted.add_done_callback(lambda request: request.wait())
            self.to_b = self.a.dial("127.0.0.1", listener.port).wait(20)
            self.to_a = accepted.wait(20)

    def close(self):
        self.a.close()
        self.b.close()


@pytest.fixture
def make_pair():
    pairs = []

    def make(**options):
        pairs.append(Pair(**options))
        return pairs[-1]

    yield make
    for made in pairs:
        made.close()


@pytest.fixture
def pair(make_pair):
    return make_pair()


@pytest.fixture(params=["adaptive", "thread", "process", "inline"])
def placed_pair(request, make_pair):
    return make_pair(placement=request.param)
