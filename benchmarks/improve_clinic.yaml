# A third model-written suite for improve_gain.py, in the layout of improve_desk.yaml. No prompt and no part of the
# search was developed on it.
opal:
  description: Books an appointment with a doctor.
  spoilt: Inserts a row in the main table.
  parameter: doctor
  requests:
    - I would like to see [Dr Amari] next week.
    - Book me an appointment with [Dr Foss].
    - Does [Dr Quinn] have a free slot for a consultation?
    - Schedule a visit to [Dr Ibsen], please.
    - Can I get a check-up with [Dr Novak] on Monday?
    - Put me in the diary of [Dr Weller].
    - I need to come in and be examined by [Dr Osei].
    - Reserve a time for me with [Dr Lund].
    - My son should see [Dr Marsh] this afternoon.
    - Arrange a follow-up appointment with [Dr Teller].
jade:
  description: Renews the prescription of a medicine.
  spoilt: Repeats the previous operation.
  parameter: drug
  requests:
    - I need a refill of my [metformin].
    - Please renew my prescription for [lisinopril].
    - My [salbutamol] inhaler is nearly empty, can I get another?
    - I have run out of [sertraline] tablets.
    - Send a new script for [atorvastatin] to the pharmacy.
    - Could you prescribe [levothyroxine] again?
    - Only two [warfarin] pills are left, I need more.
    - Top up my [insulin] medication.
    - Order my usual [omeprazole] from the chemist.
    - Extend my [amlodipine] prescription for three months.
onyx:
  description: Gives the results of a laboratory test.
  spoilt: Prints address labels.
  parameter: test
  requests:
    - Are my [cholesterol] results back?
    - What did the [urine] test show?
    - Tell me my [vitamin D] level from the blood work.
    - Was the [strep] swab positive?
    - Has the lab reported on my [biopsy]?
    - I want to know the outcome of my [thyroid] panel.
    - Did my [glucose] test come out normal?
    - Show me the lab values for [ferritin].
    - How high was my [potassium] in the last sample?
    - Read me the findings of the [allergy] screening.
ruby:
  description: Pays a bill or invoice.
  spoilt: Closes the open item.
  parameter: invoice
  requests:
    - I want to pay invoice [A1042].
    - Settle bill [B7731] with my card.
    - Charge my account for what I owe on [C2218].
    - Can I clear the outstanding balance of [D9054]?
    - Please take the payment for [E3367].
    - The reminder for [F6120] came, so pay it now.
    - Transfer the amount due on [G4485].
    - Pay off [H8809] today.
    - I would like to cover the fee in statement [J1573].
    - Use my debit card for the charges on [K5296].
topaz:
  description: Gives directions to a ward or department inside the hospital.
  spoilt: Returns the configured value.
  parameter: place
  requests:
    - How do I get to [radiology]?
    - Which floor is [cardiology] on?
    - Where is the [maternity ward]?
    - I am lost, show me the way to the [cafeteria].
    - Which lift goes to [intensive care]?
    - Directions to [physiotherapy], please.
    - In which wing will I find [oncology]?
    - Guide me from the entrance to [day surgery].
    - Is the [chapel] left or right from here?
    - What is the shortest walk to [outpatients]?
pearl:
  description: Issues a sick note for an employer or a school.
  parameter: recipient
  requests:
    - I need a sick note for [Acme Logistics].
    - Write a certificate of illness for [Hillside School].
    - My boss at [Norden Bank] wants proof that I was ill.
    - Send [Vega Foods] a note that I am unfit for work.
    - Can I have a medical excuse for [Kingsway College]?
    - Issue a sick leave letter to [Brightwell Ltd].
    - My employer [Tern Airlines] asks for a fit note.
    - Confirm to [Oakfield Primary] that my daughter was off sick.
    - Please sign me off work at [Marlow Steel].
    - Give me an absence certificate for [Delta Print].
coral:
  description: Arranges an interpreter for a language.
  parameter: language
  requests:
    - I need an interpreter for [Farsi].
    - My mother speaks only [Tamil], can someone translate?
    - Please provide a [Polish] translator.
    - Is there anyone who can interpret [Somali]?
    - We require [sign language] support.
    - Get a [Cantonese] speaker to translate for the patient.
    - He does not understand English, only [Kurdish].
    - Request interpreting in [Ukrainian].
    - Could a [Portuguese] interpreter join us?
    - Find language help in [Tigrinya].
