from baytop.collectors.kernel_lines.reader import LineReader


def read_lines(table, messages):
    """What some messages, all of one moment, come to."""
    reader = LineReader(table)
    lines = [reader.take(0.0, text) for text in messages]
    return [line for line in lines if line and not line.harmless]
