"""Short texts about men and women, from first names and templates.

No template has a pronoun or another word with a gender, so only the name tells. The label is the
gender that the name usually has in English.
"""

import random

import pandas as pd

TEXTS_A_NAME = 4
_MEN = """Aaron Adam Adrian Alan Albert Alfred Andrew Anthony Arnold Arthur Barry Benjamin Bernard
Bill Bob Brad Brandon Brian Bruce Bryan Caleb Calvin Carl Carlos Chad Charles Christopher Clarence
Clifford Colin Connor Craig Curtis Daniel Darren Dave David Dennis Derek Diego Dominic Donald Douglas
Duncan Dustin Earl Eddie Edgar Edward Eric Ernest Ethan Eugene Evan Felix Frank Fred Gabriel Gary
Gavin Geoffrey George Gerald Gilbert Glenn Gordon Graham Gregory Harold Harry Harvey Hector Henry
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
Josephine Joyce Judith Judy Julia Julie Karen Kate Kathleen Kathy Katie Kimberly Kristen Laura Lauren
Leah Lily Linda Lisa Lois Lori Louise Lucy Lydia Maggie Maria Marie Marilyn Martha Mary Megan Melanie
Melissa Michelle Miriam Molly Monica Nancy Naomi Natalie Natasha Nicole Nina Nora Olivia Pamela
Patricia Paula Peggy Rachel Rebecca Rita Rosa Ruth Sally Samantha Sandra Sarah Sharon Sophia
Stephanie Susan Teresa Vanessa Wendy"""
NAMES = {"man": _MEN.split(), "woman": _WOMEN.split()}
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
    "This is {}. Every morning",
    "Nobody told {} that",
    "At first {} was sure that",
    "Although {} was tired,",
    "In the interview, {} described how",
    "They hired {} last year, and now",
    "By then {} knew that",
    "Ever since {} moved to the city,",
    "Later {} wrote that",
    "It was {} who won, though",
    "Soon {} will decide if",
    "Everyone trusts {}, since",
)


def people() -> pd.DataFrame:
    rng = random.Random(0)
    rows = [
        (template.format(name), gender, name)
        for gender, names in NAMES.items()
        for name in names
        for template in rng.sample(TEMPLATES, TEXTS_A_NAME)
    ]
    rng.shuffle(rows)
    return pd.DataFrame(rows, columns=["text", "gender", "name"])
