"""What the stemmers do not know: irregular forms, and words that say nothing about a subject."""

_IRREGULAR = """
become became|begin began begun|bend bent|bleed bled|blow blew blown|break broke broken|bring brought|build built
burn burnt|buy bought|catch caught|choose chose chosen|come came|deal dealt|dig dug|draw drew drawn|dream dreamt
drink drank drunk|drive drove driven|eat ate eaten|fall fell fallen|feed fed|feel felt|fight fought|find found
fly flew flown|forget forgot forgotten|forgive forgave forgiven|freeze froze frozen|get got gotten|give gave given
go went gone goes|grow grew grown|hang hung|hear heard|hide hid hidden|hold held|keep kept|know knew known|lead led
learn learnt|lend lent|lose lost|make made|mean meant|meet met|overcome overcame|pay paid|rebuild rebuilt
rewrite rewrote rewritten|ride rode ridden|run ran|say said|see saw seen|seek sought|sell sold|send sent
shake shook shaken|shoot shot|show shown|sing sang sung|sit sat|sleep slept|speak spoke spoken|spend spent
stand stood|steal stole stolen|stick stuck|strike struck|swim swam swum|take took taken|teach taught|tell told
think thought|throw threw thrown|understand understood|wake woke woken|wear wore worn|write wrote written
child children|man men|woman women|person people|foot feet|tooth teeth|mouse mice|wife wives|knife knives
index indices indexes|analysis analyses|criterion criteria
человек люди людей людям людьми людях|ребенок ребенка ребенку ребенком ребенке дети детей детям детьми детях
день дня дню днем дне дни дней дням днями днях|отец отца отцу отцом отце|мать матери матерью|дочь дочери дочерью
друг друзья друзей друзьям друзьями|время времени временем времена|имя имени именем имена|деньги денег
идти иду идет идем идут шел шла шло шли|найти найду найдет нашел нашла нашли|прийти приду придет пришел пришла пришли
письмо писем|окно окон|конец конца концу концом конце|рынок рынка рынку рынком рынке рынки
список списка списку списком списке списки списков|звонок звонка звонку звонком звонке звонки звонков
подарок подарка подарку подарком подарке подарки подарков|ошибка ошибок|поездка поездок|заметка заметок
настройка настроек|ссылка ссылок|покупка покупок|сделка сделок|заявка заявок
"""
_FAMILIES = [entry.split() for entry in _IRREGULAR.strip().replace("\n", "|").split("|")]
BASE_FORMS = {form: base for base, *others in _FAMILIES for form in others}

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be been before being both but by can could d did do does
    doing during each for from had has have having he her here hers him his how i if in into is it its just kind ll m
    many may me might more most much my no nor not of off on once or other our out over own re s shall she should so
    some such t than that the their them then there these they this those through to too type under until up us ve
    very was we were what when where which while who whom whose why will with would you your
    а без бы был была были было быть в вам вас ваш во вот все всего вы где да для до его ее ей ему если есть еще же за
    зачем здесь и из или им их к как какая какие каким какими каких какое какого какой каком какому какую каков какова
    каково каковы кем когда кого кому который которая которое которые которых кто куда ли между меня мне мой мы на над
    нам нас наш не него нее нет ни них но о об он она они оно от откуда по под после почему при про с сколько со так
    такое там те тем то того тоже только том ты у уже чего чей чем чему что чтобы эта эти это этого этой этом этот я
    """.split()
)
