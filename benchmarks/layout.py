"""Where a benchmark's repository keeps its source files."""


def source_path(number: int) -> str:
    return f"src/area{number // 2500}/part{number // 50 % 50}/module{number % 50}.py"
