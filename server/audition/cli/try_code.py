"""`audition try`."""

import re
from argparse import Namespace

from audition.cli import inputs
from audition.cli.progress import watching
from audition.cli.report import report
from audition.present import tries
from audition.present.escape import plain
from audition.present.terminal import say
from audition.python.calls import code_to_try
from audition.service.comparing.further import try_more


async def try_code(arguments: Namespace) -> int:
    words: list[str] = arguments.words
    name = words[0] if re.fullmatch(r"r-[0-9a-f]+", words[0]) else None
    codes = [code_to_try(text) for text in (words[1:] if name else words)]
    async with inputs.kept_warm(await inputs.checkout_at()) as checkout:
        run = inputs.load_run(checkout, name)
        with watching(checkout, arguments.json) as publish:
            run = await try_more(checkout, run, codes, inputs.settings_under(arguments), publish)
        if not arguments.json:
            say(*map(plain, tries.outcomes(run, codes)), "")
        return await report(checkout, run, arguments.json)
