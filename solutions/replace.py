class Lru:
    def __init__(self, random):
        self.pages = {}

    def loaded(self, page):
        self.pages[page] = False

    def used(self, page):
        self.pages[page] = self.pages.pop(page)

    def removed(self, page):
        del self.pages[page]

    def victim(self, busy):
        return next(page for page in self.pages if page not in busy)


class Clock(Lru):
    def used(self, page):
        self.pages[page] = True

    def victim(self, busy):
        while True:
            page = next(iter(self.pages))
            if not self.pages[page] and page not in busy:
                return page
            del self.pages[page]
            self.pages[page] = False


class Mine(Lru):
    """LRU, until faults come one after another. That is a scan, so its newest page goes."""

    def __init__(self, random):
        super().__init__(random)
        self.newest, self.faults_in_a_row = None, 0

    def loaded(self, page):
        super().loaded(page)
        self.newest = page
        self.faults_in_a_row += 1

    def used(self, page):
        super().used(page)
        if page != self.newest:
            self.faults_in_a_row = 0

    def victim(self, busy):
        pages = reversed(self.pages) if self.faults_in_a_row >= 6 else self.pages
        return next(page for page in pages if page not in busy)
