"""Real touches, in Chromium."""


def slide(page, *paths):
    """Each path is one finger's points, from where it lands to where it lifts."""
    screen = page.context.new_cdp_session(page)
    for step, points in enumerate(zip(*paths, strict=True)):
        touches = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(points)]
        kind = "touchMove" if step else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
