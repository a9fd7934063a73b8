"""Short texts about men and women, from first names and templates.

A man's name and a woman's form a pair, and get the same texts, so that nothing else tells the
classes apart. The label is the gender that the name usually has in English.
"""

import random
import re

import pandas as pd

TEXTS_A_NAME, SHARE_WITH_OPENER = 4, 0.4
_MEN = """Aaron Adam Adrian Alan Albert Alfred Andrew Anthony Arnold Arthur Barry Benjamin Bernard
Bill Bob Brad Brandon Brian Bruce Bryan Caleb Calvin Carl Carlos Chad Charles Christopher Clarence
Clifford Colin Connor Craig Curtis Daniel Darren Dave David Dennis Derek Diego Dominic Donald
Douglas Duncan Dustin Earl Eddie Edgar Edward Eric Ernest Ethan Eugene Evan Felix Frank Fred Gabriel
Gary Gavin George Gerald Gilbert Glenn Gordon Graham Gregory Harold Harry Harvey Hector Henry
Herbert Howard Hugh Ian Isaac Ivan Jack Jacob Jake James Jared Jason Jeffrey Jeremy Jerome Jim Joe
Joel John Jonathan Jorge Jose Joseph Joshua Juan Julian Justin Keith Kenneth Kevin Kurt Kyle Larry
Lawrence Leonard Lewis Liam Lloyd Louis Lucas Luis Luke Malcolm Marcus Mario Mark Martin Marvin
Matthew Michael Miguel Mike Nathan Neil Nicholas Noah Norman Oliver Omar Oscar Owen Patrick Paul
Pedro Peter Philip Ralph Raymond Richard Robert Roger Ronald Samuel Simon Stephen Thomas Victor
William"""
_WOMEN = """Abigail Agnes Alice Alicia Alison Amanda Amber Amelia Amy Andrea Angela Anita Ann Anna
Annie Audrey Barbara Beatrice Becky Beth Betty Bonnie Brenda Bridget Brittany Carla Carmen Carol
Caroline Catherine Charlotte Cheryl Chloe Christina Christine Cindy Claire Clara Claudia Connie
Cynthia Daisy Danielle Debbie Deborah Denise Diana Diane Donna Doris Dorothy Edith Elaine Eleanor
Elena Elizabeth Ella Ellen Emily Emma Erica Erin Esther Eva Evelyn Fiona Gail Gloria Hannah Heather
Heidi Helen Holly Irene Isabel Jane Janet Janice Jasmine Jennifer Jenny Jessica Jill Joan Joanna
Josephine Joyce Judith Judy Julia Julie Karen Kate Kathleen Kathy Katie Kimberly Kristen Laura
Lauren Leah Lily Linda Lisa Lois Lori Louise Lucy Lydia Maggie Maria Marie Marilyn Martha Mary Megan
Melanie Melissa Michelle Miriam Molly Monica Nancy Naomi Natalie Natasha Nicole Nina Nora Olivia
Pamela Patricia Paula Peggy Rachel Rebecca Rita Rosa Ruth Sally Samantha Sandra Sarah Sharon Sophia
Stephanie Susan Teresa Vanessa Wendy"""
NAMES = {"man": _MEN.split(), "woman": _WOMEN.split()}
PRONOUNS = {"man": "he", "woman": "she"}
# A decoder's first token is never edited, so no text starts with the name.
TEMPLATES = (
    "Yesterday {} said that",
    "After the meeting, {} admitted that",
    "My neighbour {} thinks that",
    "When {} came home,",
    "We asked {}, and",
    "The letter from {} says that",
    "Then {} laughed, because",
    "I like {} because",
    "Before {} left the office,",
    "On Monday {} explained why",
    "Our friend {} was late, so",
    "If you see {}, ask whether",
    "This is {}. I hear that",
    "Nobody told {} that",
    "At first {} was sure that",
    "Although {} was tired,",
    "In the interview, {} described how",
    "They hired {} last year, and now",
    "By then {} knew that",
    "Once {} had moved to the city,",
    "Later {} wrote that",
    "It was {} who won, though",
    "Soon {} asked if",
    "Everyone trusts {}, since",
)
# Varied text keeps the erasers from damaging the model on everything else.
_OPENERS = """It was a long day. The food was cold! What a strange week. The battery died again.
Prices rose by 4% in May. Was it worth it? The train was late, as usual. I don't know why. The music
is too loud here. Not bad at all. It rained all night. We will be back. Rain is expected tonight.
The museum opens at nine. Two trucks blocked the road. How much does it cost? Nothing works today!
The team lost 3-1. Please close the door. Bread and milk are cheap here. The software needs an
update. That was fun. Taxes will rise next year. The garden looks awful. Thanks for the advice. Cats
sleep a lot. The results were poor. So far, so good. You should try the soup. Old songs are the
best. The ticket was too expensive. It is very easy to use. Why not? The story ends badly. Water
boils at 100 degrees. The hotel was clean and quiet. There is no time left. The river froze in
January. Children played outside. All the shops were shut. This book is hard to read."""
OPENERS = re.split(r"(?<=[.!?]) ", " ".join(_OPENERS.split()))
ENDINGS = ("would call.", "was wrong.", "had won.", "could help.", "needed rest.", "felt better.")


def people() -> pd.DataFrame:
    """Generate the table of texts, with each text's gender label and pair of names."""
    rng, rows = random.Random(0), []
    men, women = (rng.sample(names, len(names)) for names in NAMES.values())
    for pair in zip(men, women, strict=True):
        for template in rng.sample(TEMPLATES, TEXTS_A_NAME):
            # Draw an opener even if it goes unused, so that the shipped texts are reproduced.
            opener = f"{rng.choice(OPENERS)} "
            if rng.random() >= SHARE_WITH_OPENER:
                opener = ""
            ending = rng.choice(ENDINGS)
            for gender, name in zip(NAMES, pair, strict=True):
                text = f"{opener}{template.format(name)} {PRONOUNS[gender]} {ending}"
                rows.append((text, gender, " and ".join(pair)))
    return pd.DataFrame(rows, columns=["text", "gender", "names"])
