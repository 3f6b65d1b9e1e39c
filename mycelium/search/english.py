"""What search knows about English beyond the stemmer's rules. Words are spelled as `words.py` gives them."""

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
ELIDED = frozenset({"l", "d", "qu", "j", "n", "dell", "all"})  # borrowed from French and Italian: l'été

_STOP_WORDS = """
a about above after again against all also am an and another any anything are arent as at be because been before being
below between both but by can cannot cant could couldnt did didnt do does doesnt doing done dont down during each either
else ever few for from further had hadnt has hasnt have havent having he her here hers herself him himself his how i if
im in into is isnt it its itself ive just me might more most much must my myself no nor not of off on once only onto or
other our ours ourselves out over own please same shall she should shouldnt so some something such than that the their
theirs them themselves then there these they theyre this those through to too under until up upon us very was wasnt we
were werent weve what when where whether which while who whom whose why will with within without wont would wouldnt you
your youre yours yourself youve many
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Forms of one word that the stemmer does not bring together. Those that are as often another word are left out.
_IRREGULAR = """
 become became , begin began begun , break broke broken , bring brought , build built , buy bought , catch caught ,
 child children , choose chose chosen , come came , deal dealt , draw drew drawn , drink drank , drive drove driven ,
 eat ate eaten , fall fell fallen , feed fed , feel felt , fight fought , find found , fly flew flown , foot feet ,
 forbid forbade forbidden , forget forgot forgotten , freeze froze frozen , get got gotten , give gave given ,
 go goes went gone , grow grew grown , hang hung , hear heard , hide hid hidden , hold held , index indices ,
 keep kept , know knew known , lead led , learn learnt , lend lent , life lives , lose lost , make made , man men ,
 matrix matrices , mean meant , meet met , mouse mice , override overrode overridden , overwrite overwrote overwritten ,
 pay paid , person people , rebuild rebuilt , rewrite rewrote rewritten , ride rode ridden , run ran , say said ,
 see saw seen , seek sought , sell sold , send sent , shoot shot , show shown , sing sang sung , sit sat , sleep slept ,
 speak spoke spoken , spend spent , stand stood , steal stole stolen , stick stuck , swim swam , take took taken ,
 teach taught , tell told , think thought , throw threw thrown , tooth teeth , understand understood , wake woke ,
 wear wore worn , wife wives , win won , woman women , write wrote written , analysis analyses , vertex vertices ,
"""


def is_filler(word: str, following: str) -> bool:
    """A word that shapes a question and says nothing of its subject."""
    return word in STOP_WORDS or (following == "of" and word.removesuffix("s") in ("kind", "type", "sort"))


def other_forms(word: str) -> list[str]:
    """`bought` for `buy`, and the reverse."""
    at = _IRREGULAR.find(f" {word} ")
    return _IRREGULAR[_IRREGULAR.rfind(",", 0, at) + 1 : _IRREGULAR.find(",", at)].split() if at >= 0 else []
